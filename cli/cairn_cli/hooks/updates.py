"""Tells a running conversation what has changed since it was sent: a rule's text, a rule's end, or its scopes."""

from collections.abc import Sequence

from cairn_cli.hooks.conversation import checksums
from cairn_cli.hooks.firing import rule_text
from cairn_cli.hooks.place import digest
from cairn_cli.hooks.turn import Choice, Item, Turn, wording_of
from cairn_cli.output import Json, quoted
from cairn_core.vocabulary import NOTICE

_MAX_SCOPES = 20
_LINE_CHARS = 500


def writable(scopes: Sequence[Json]) -> list[Json]:
    return [scope for scope in scopes if scope["role"] != "reader"]


def scopes_digest(scopes: Sequence[Json]) -> str:
    return digest(sorted([scope["path"], scope["description"]] for scope in writable(scopes)))


def _was_promoted(turn: Turn, known: Json) -> bool:
    """A promotion ends a memory, but its text stays in force under another id."""
    return any(
        wording_of(rule) == known["wording"] if known["wording"] else {*known["lines"]} <= {*checksums(rule["body"])}
        for rule in turn.rules
        if rule["title"] == known["title"]
    )


def changed_rules(turn: Turn) -> None:
    """Reports the sent rules that have changed or ended. The next hook reports any that do not fit."""
    conversation, copy, reach = turn.conversation, turn.copy, [turn.place.account, turn.scope]
    if not copy.exists:
        return
    parts, sent, ended = [NOTICE], [], []
    for known in list(conversation.sent.values()):
        room = turn.room - turn.size("\n\n".join(parts)) - _LINE_CHARS
        if known.get("reach") != reach or room < 0:
            continue
        if (rule := copy.rule(known["id"])) is None:
            if copy.renewed_at > known.get("uncopied_at", 0) and not _was_promoted(turn, known):
                parts.append(f"The rule {quoted(known['title'])} has ended. It no longer applies.")
                ended.append(known)
        elif rule["revision"] > known["revision"] and wording_of(rule) != known["wording"]:
            text, body = rule_text(turn, rule, "This replaces the text that you were sent earlier:", room)
            if text:
                parts.append(text)
                sent.append(Item(rule, "it changed after it was sent", body, rule["id"]))
    if parts[1:]:
        told_ended = [Item(known, "it ended after it was sent").described() for known in ended]
        turn.take(Choice("\n\n".join(parts), sent), ended=told_ended)


def changed_scopes(turn: Turn) -> None:
    """Lists the scopes that the agent may write to, if they have changed or did not fit in the brief."""
    known, now = turn.conversation.latest.get("scopes"), scopes_digest(turn.copy.scopes)
    if not (turn.conversation.has_brief and turn.copy.exists) or known == now:
        return
    scopes = writable(turn.copy.scopes)
    lines = [f"The scopes that you may write to in Cairn are now{':' if scopes else ' none.'}"]
    for scope in scopes[:_MAX_SCOPES]:
        lines.append(f"- {scope['path']}" + (f": {quoted(scope['description'][:200])}" if scope["description"] else ""))
    if more := len(scopes[_MAX_SCOPES:]):
        lines.append(f"memory_brief lists {more:,} more.")
    if turn.size(text := "\n".join([f"{NOTICE}\n", *lines])) <= turn.room:
        turn.take(Choice(text), scopes=now)
