"""`cairn add`, `update`, `retire` and `flag`."""

import sys
from collections.abc import Sequence
from pathlib import Path

from cairn_cli.memories.attachments import attached, print_files
from cairn_cli.memories.reads import given, headline, print_triggers, review_line
from cairn_cli.memories.trigger_options import TriggerOptions
from cairn_cli.output import Json, one_line, print_json, quoted
from cairn_client.files import read_text
from cairn_client.transport import Server
from cairn_core.errors import InvalidArgument
from cairn_core.kinds.skills import SKILL_FILE


def text_of(words: list[str], file: Path | None) -> str:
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


def _print_outcome(verb: str, reply: Json) -> None:
    memory = reply["memory"]
    print(f"{verb} {headline(memory)}")
    print_triggers(memory)
    print_files(memory)
    if review := reply.get("review"):
        print(review_line(review))
    elif memory.get("triggers") and memory["trust"] != "approved" and memory["scope"] != "personal":
        print(f"Triggers act only once approved. To ask: cairn update {memory['id'][:8]} --request-review")
    if reply.get("similar") or reply.get("rejected_before"):
        print(f"\n{reply['notice']}")
    if twin := reply.get("rejected_before"):
        print(f"A maintainer rejected a similar text before (id {twin['id']}): {quoted(twin.get('reason', ''))}")
    for other in reply.get("similar", []):
        print(f"Similar: {headline(other)}")
    if reply.get("degraded"):
        print(one_line(reply["degraded"]))


def add(
    words: list[str],
    file: Path | None,
    fields: Json,
    options: TriggerOptions,
    as_json: bool,
    attach: Sequence[Path] = (),
) -> None:
    if triggers := options.applied_to([]):
        usual_kind = "lesson" if all(trigger["on"] == "error" for trigger in triggers) else "convention"
        fields = fields | {"triggers": triggers, "kind": fields["kind"] or usual_kind}
    server = Server.configured()
    files = attached(server, attach) if attach else []
    if not (words or file) and fields["kind"] in ("", "skill") and any(each["path"] == SKILL_FILE for each in files):
        fields = fields | {"kind": "skill"}
    else:
        fields = fields | {"body": text_of(words, file)}
    made = server.call("memory_create", **given(fields | {"files": files}))
    if as_json:
        return print_json(made)
    _print_outcome("Stored" if made["created"] else "Already stored:", made)
    if made["memory"]["scope"] == "personal":
        choices = f": {', '.join(made['scopes'])}" if made.get("scopes") else ""
        print(f"Only you can see it. To share a note, give --scope{choices}.")
    return None


def update(
    memory_id: str,
    words: list[str],
    file: Path | None,
    fields: Json,
    options: TriggerOptions,
    as_json: bool,
    attach: Sequence[Path] = (),
) -> None:
    server = Server.configured()
    memory = server.call("memory_get", id=memory_id)["memory"]
    latest = {"id": memory["id"], "expected_revision": memory["latest_revision"]}
    if pending := memory.get("pending_revision"):  # which the server builds on too
        memory = server.call("memory_get", id=memory["id"], revision=pending)["memory"]
    current = [] if "triggers" in (fields["clear"] or []) else memory.get("triggers", [])
    changes = given(fields | {"triggers": options.applied_to(current)})
    if words or file:
        changes["body"] = text_of(words, file)
        if not changes["body"].strip():
            raise InvalidArgument("The new text is empty. `cairn retire` ends a memory.")
    if attach:
        kept = server.memory(memory["id"], memory["revision"]).get("files", [])
        changes["files"] = attached(server, attach, [] if "files" in (fields["clear"] or []) else kept)
    if "clear" in changes:
        changes["clear"] = [name for name in changes["clear"] if name not in changes.keys() & {"triggers", "files"}]
    if not (asked := changes.keys() - {"expected_revision"}):
        raise InvalidArgument("Say what to change: the new text, --file, - for standard input, or a field's option.")
    if asked == {"request_review"}:
        revision = changes.get("expected_revision", memory["revision"])
        reply = server.call("memory_approve", id=memory["id"], revision=revision)
        return print_json(reply) if as_json else print(review_line(reply["review"]))
    changed = server.call("memory_update", **latest | changes)
    return print_json(changed) if as_json else _print_outcome("Updated", changed)


def retire(memory_id: str, fields: Json, as_json: bool) -> None:
    server = Server.configured()
    memory = server.call("memory_get", id=memory_id)["memory"]
    latest = {"id": memory["id"], "expected_revision": memory["latest_revision"]}
    ended = server.call("memory_retire", **latest | given(fields))
    if as_json:
        return print_json(ended)
    is_in_force = ended["memory"]["status"] == "active"
    print("In force until a maintainer decides:" if is_in_force else "Ended", headline(ended["memory"]))
    return print(review_line(ended["review"])) if ended.get("review") else None


def flag(memory_id: str, fields: Json, as_json: bool) -> None:
    server = Server.configured()
    memory = server.call("memory_get", id=memory_id)["memory"]
    flagged = server.call("memory_flag", **{"id": memory["id"], "revision": memory["revision"]} | given(fields))
    return print_json(flagged) if as_json else print("Flagged", headline(flagged["memory"]))
