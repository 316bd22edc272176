"""`cairn add`, `get`, `list` and `reviews`."""

import sys
from collections.abc import Callable
from pathlib import Path

from cairn_cli.output import Json, block_quote, counted, named, one_line, print_json, provenance, quoted
from cairn_client.configuration import find_scope
from cairn_client.files import read_text
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument

_PAGE_ROWS = 200


def _given(arguments: Json) -> Json:
    """An option that was not used is left to the server's default."""
    return {name: value for name, value in arguments.items() if value}


def _headline(memory: Json) -> str:
    return f"{quoted(memory['title'])}\n  [{provenance(memory)}]"


def _review_line(review: Json) -> str:
    by = f" by {named(review['decided_by'])}" if review.get("decided_by") else ""
    why = f", {quoted(review['reason'])}" if review.get("reason") else ""
    return f"Review to {review['action']} revision {review['revision']}: {review['state']}{by}{why}: {review['url']}"


def _body(words: list[str], file: Path | None) -> str:
    if words and file:
        raise InvalidArgument("Give the text or --file, not both.")
    if file and file != Path("-"):
        return read_text(file)
    if words and words != ["-"]:
        return " ".join(words)
    if not (words or file) and sys.stdin.isatty():
        raise InvalidArgument("Give the text as arguments, with --file, or on standard input.")
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidArgument("Standard input is not UTF-8.") from None


def add(words: list[str], file: Path | None, fields: Json, as_json: bool) -> None:
    made = Server.configured().call("memory_create", body=_body(words, file), **_given(fields))
    if as_json:
        return print_json(made)
    print(f"{'Stored' if made['created'] else 'Already stored:'} {_headline(made['memory'])}")
    if made["memory"]["scope"] == "personal":
        choices = f": {', '.join(made['scopes'])}" if made.get("scopes") else ""
        print(f"Only you can see it. To share a note, give --scope{choices}.")
    if review := made.get("review"):
        print(_review_line(review))
    if made.get("similar") or made.get("rejected_before"):
        print(f"\n{made['notice']}")
    if twin := made.get("rejected_before"):
        print(f"A maintainer rejected the like before (id {twin['id']}): {quoted(twin.get('reason', ''))}")
    for other in made.get("similar", []):
        print(f"Similar: {_headline(other)}")
    if made.get("degraded"):
        print(one_line(made["degraded"]))
    return None


def get(memory_id: str, options: Json, as_json: bool) -> None:
    """With the whole body, of one revision even if another is approved between two pages."""
    server, options = Server.configured(), _given(options)
    found = server.call("memory_get", id=memory_id, **options)
    memory = found["memory"]
    same = _given({"id": memory["id"], "revision": memory["revision"], "section": options.get("section")})
    offset = found.pop("next_offset", 0)
    while offset:
        page = server.call("memory_get", offset=offset, **same)
        memory["body"] += page["memory"]["body"]
        offset = page.get("next_offset")
    if as_json:
        return print_json(found)
    print(f"{found['notice']}\n\n{_headline(memory)}")
    for name in ("tags", "anchors"):
        if memory.get(name):
            print(f"  {name}: {', '.join(map(quoted, memory[name]))}")
    if memory.get("body"):
        print(f"\n{block_quote(memory['body'])}")
    for section in found.get("sections", []):
        print(f"- {quoted(section)}")
    if found.get("sections_omitted"):
        print(f"{counted(found['sections_omitted'], 'more section')} did not fit.")
    if review := found.get("review"):
        print(f"\n{_review_line(review)}")
    return None


def _rows(tool: str, paged_by: str, arguments: Json, limit: int) -> Json:
    """Up to the limit, from as many pages as that takes."""
    server = Server.configured()
    found = server.call(tool, limit=min(limit, _PAGE_ROWS), **_given(arguments))
    while (place := found.get(f"next_{paged_by}")) and (wanted := limit - len(rows := found["results"])) > 0:
        found = server.call(tool, limit=min(wanted, _PAGE_ROWS), **_given(arguments | {paged_by: place}))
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
    return _print_rows(found, _headline, counted(found["total"], "memory", "memories"))


def _waiting(review: Json) -> str:
    labels = [f"to {review['action']} revision {review['revision']}", review.get("scope", "")]
    labels += [f"asked by {named(review['requested_by']['name'])}"] if review.get("requested_by") else []
    return f"{quoted(review.get('title', ''))}\n  [{'; '.join(filter(None, labels))}]\n  {review['url']}"


def reviews(scope: str, limit: int, as_json: bool) -> None:
    found = _rows("memory_reviews", "offset", {"scope": find_scope(scope)}, limit)
    if as_json:
        return print_json(found)
    return _print_rows(found, _waiting, counted(found["total"], "open review"))
