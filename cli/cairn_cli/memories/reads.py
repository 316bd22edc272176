"""`cairn get`, `list` and `reviews`."""

from collections.abc import Callable

from cairn_cli.memories.attachments import print_files
from cairn_cli.output import Json, block_quote, counted, named, one_line, print_json, provenance, quoted
from cairn_client.configuration import find_scope
from cairn_client.transport import Server
from cairn_core.content import FIELDS
from cairn_core.triggers.definition import describe

_PAGE_ROWS = 200


def given(arguments: Json) -> Json:
    """Drops the options that were not used, so that the server's defaults apply."""
    return {name: value for name, value in arguments.items() if value}


def headline(memory: Json) -> str:
    return f"{quoted(memory['title'])}\n  [{provenance(memory)}]"


def print_triggers(memory: Json) -> None:
    for trigger in memory.get("triggers", []):
        print(f"  {one_line(describe(trigger, memory.get('anchors', [])))}")


def review_line(review: Json) -> str:
    request = f"to {review['action']} revision {review['revision']}"
    if review["state"] == "open":
        return f"A maintainer is asked {request}, at {review['url']}"
    by = f" by {named(review['decided_by'])}" if review.get("decided_by") else ""
    why = f", {quoted(review['reason'])}" if review.get("reason") else ""
    return f"The request {request} was {review['state']}{by}{why}: {review['url']}"


def get(memory_id: str, options: Json, as_json: bool) -> None:
    """Prints the whole body. All its pages come from one revision, even if another is approved meanwhile."""
    server, options = Server.configured(), given(options)
    found = server.call("memory_get", id=memory_id, **options)
    memory = found["memory"]
    same = given({"id": memory["id"], "revision": memory["revision"], "section": options.get("section")})
    offset = found.pop("next_offset", 0)
    while offset:
        page = server.call("memory_get", offset=offset, **same)
        memory["body"] += page["memory"]["body"]
        offset = page.get("next_offset")
    if memory.pop("files_omitted", 0):
        memory["files"] = server.memory(memory["id"], memory["revision"])["files"]
    if as_json:
        return print_json(found)
    print(f"{found['notice']}\n\n{headline(memory)}")
    for name in ("tags", "anchors"):
        if memory.get(name):
            print(f"  {name}: {', '.join(map(quoted, memory[name]))}")
    if review_by := memory.get("review_by"):
        print(f"  review by: {review_by}")
    for line in FIELDS["spec"].as_text(memory.get("spec", {})).splitlines():
        print(f"  {one_line(line)}")
    print_triggers(memory)
    print_files(memory)
    if memory.get("body"):
        print(f"\n{block_quote(memory['body'])}")
    for section in found.get("sections", []):
        print(f"- {quoted(section)}")
    if found.get("sections_omitted"):
        print(f"{counted(found['sections_omitted'], 'more section')} did not fit.")
    if review := found.get("review"):
        print(f"\n{review_line(review)}")
    return None


def _rows(tool: str, paged_by: str, arguments: Json, limit: int) -> Json:
    """Fetches pages until it has `limit` rows, or all of them."""
    server = Server.configured()
    found = server.call(tool, limit=min(limit, _PAGE_ROWS), **given(arguments))
    while (place := found.get(f"next_{paged_by}")) and (wanted := limit - len(rows := found["results"])) > 0:
        found = server.call(tool, limit=min(wanted, _PAGE_ROWS), **given(arguments | {paged_by: place}))
        found["results"] = rows + found["results"]
    return found


def _print_rows(found: Json, as_text: Callable[[Json], str], total: str) -> None:
    if rows := found["results"]:
        print(found["notice"], *map(as_text, rows), sep="\n\n", end="\n\n")
    print(f"{len(rows):,} of {total}. --limit shows more." if len(rows) < found["total"] else f"{total}.")


def list_(scope: str, filters: Json, limit: int, as_json: bool) -> None:
    found = _rows("memory_list", "cursor", filters | {"scope": find_scope(scope)}, limit)
    if as_json:
        return print_json(found)
    return _print_rows(found, headline, counted(found["total"], "memory", "memories"))


def _waiting(review: Json) -> str:
    labels = [f"to {review['action']} revision {review['revision']}", review.get("scope", "")]
    labels += [f"asked by {named(review['requested_by']['name'])}"] if review.get("requested_by") else []
    return f"{quoted(review.get('title', ''))}\n  [{'; '.join(filter(None, labels))}]\n  {review['url']}"


def reviews(scope: str, limit: int, as_json: bool) -> None:
    found = _rows("memory_reviews", "offset", {"scope": find_scope(scope)}, limit)
    if as_json:
        return print_json(found)
    return _print_rows(found, _waiting, counted(found["total"], "open review"))
