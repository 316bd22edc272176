"""What triggers do to a tool call: tell, stop once, or block. It asks no server."""

from __future__ import annotations

from collections.abc import Iterator

from cairn_cli.hooks.conversation import leave_task
from cairn_cli.hooks.place import digest
from cairn_cli.hooks.turn import Choice, Item, Turn
from cairn_cli.output import Json, fenced, provenance, quoted
from cairn_core.triggers.prefilter import may_match, searchable
from cairn_core.vocabulary import NOTICE

_ACTIONS = ("tell", "stop", "block")  # mildest first
_MATCH_CHARS = 200
_LEAST_BODY_CHARS = 300
_SPARE_CHARS = 200
_AGAIN = "the stopped call was sent again"
_LEADS = {
    "block": "Cairn refused this call, and will refuse it again. Do it as the rule says, or tell the user why not.",
    "stop": "Cairn stopped this call once. Follow the rule, or if it does not apply here, send the same call again.",
}


class Firing:
    def __init__(self, rule: Json, trigger: Json, match: str, path: str) -> None:
        self.rule, self.match = rule, match
        self.action: str = trigger.get("action", "tell")
        self.cause = {"command": "the command", "edit": f"a line added to {quoted(path)}", "error": "the error"}[
            trigger["on"]
        ]
        self.revision = f"{rule['id']} {rule['revision']}"


def _matches(turn: Turn, on: str, text: str | list[str], path: str = "") -> Iterator[Firing]:
    if not (text and on in turn.copy.triggers):
        return
    plain = searchable(text)
    for memory_id, number, words in turn.copy.triggers[on]:
        if may_match(words, plain) and (rule := turn.copy.rule(memory_id)):
            from cairn_core.triggers.matching import first_match, watches

            trigger = rule["triggers"][number]
            match = first_match(trigger, text)
            if match is not None and (on != "edit" or watches(trigger, path, rule.get("anchors", []))):
                yield Firing(rule, trigger, match, path)


def _one_for_each_rule(firings: list[Firing]) -> list[Firing]:
    """Keeps each rule's strictest firing. The strictest come first."""
    by_rule: dict[str, Firing] = {}
    for firing in sorted(firings, key=lambda firing: -_ACTIONS.index(firing.action)):
        by_rule.setdefault(firing.rule["id"], firing)
    return list(by_rule.values())


def rule_text(turn: Turn, rule: Json, lead: str, room: int) -> tuple[str, str]:
    """Returns the labelled rule, and the part of its body that fitted. Both are empty if too little would fit."""
    title = "" if rule["body"].lstrip("-*+ ").startswith(rule["title"].lstrip("-*+ ")) else f" {quoted(rule['title'])}"
    head, body = f"{lead}{title} [{provenance(rule)}]\n", rule["body"]
    if turn.size(whole := head + fenced(body)) <= room:
        return whole, body
    room -= turn.size(head) + _SPARE_CHARS
    body = body[: max(room, 0)]
    while body and turn.size(fenced(body)) > room:
        body = body[: len(body) * 9 // 10]
    if len(body) < _LEAST_BODY_CHARS:
        return "", ""
    return f"{head}{fenced(body)}\nThis is only its start. memory_get has the whole text.", body


def _choice(turn: Turn, firings: list[Firing], lead: str = "") -> Choice:
    parts, sent, left_out = [NOTICE, *filter(None, [lead])], [], []
    for firing in firings:
        rule, did = firing.rule, {"tell": "told", "stop": "stopped the call", "block": "blocked the call"}
        grounds = f"its trigger matched {firing.cause}, and {did[firing.action]}"
        cause = f"For {firing.cause}, {quoted(firing.match[:_MATCH_CHARS])}:"
        room = turn.room - turn.size("\n\n".join(parts)) - _SPARE_CHARS
        if not lead and turn.conversation.holds(rule, rule["body"]):
            parts.append(f"{cause} remember {quoted(rule['title'])}, which you were sent earlier.")
            continue
        text, body = rule_text(turn, rule, cause, room)
        if text:
            parts.append(text)
            sent.append(Item(rule, grounds, body, rule["id"] if body == rule["body"] else ""))
        else:
            left_out.append(Item(rule, f"its trigger matched {firing.cause}, but it did not fit"))
    if left_out:
        parts.append(f"{len(left_out):,} more apply, and did not fit.")
    return Choice("\n\n".join(parts), sent, left_out)


def _is_counting(turn: Turn) -> bool:
    """Where a client runs two sets of hooks for each call, only one of them counts."""
    if "counted_by" not in turn.conversation.latest:
        turn.conversation.note(counted_by=turn.event.installed_for)
    return bool(turn.conversation.latest["counted_by"] == turn.event.installed_for)


def _count(turn: Turn, firings: list[Firing], name: str, change: int = 1) -> None:
    if _is_counting(turn):
        turn.counts += [(firing.rule["id"], name, change) for firing in firings]


def _tell(turn: Turn, firings: list[Firing]) -> None:
    _count(turn, firings, "fired")
    if new := [firing for firing in firings if firing.revision not in turn.conversation.told]:
        choice = _choice(turn, new)
        unsent = {item.memory["id"] for item in choice.left_out}
        turn.take(choice, told=[firing.revision for firing in new if firing.rule["id"] not in unsent])


def before_call(turn: Turn) -> None:
    event = turn.event
    if event.subagent_task and event.client != "gemini":
        leave_task(event.session, event.subagent_type, event.subagent_task)
    found = list(_matches(turn, "command", event.command))
    added = event.added_lines if "edit" in turn.copy.triggers else {}
    for path, lines in added.items():
        found += _matches(turn, "edit", lines, path)
    if not (firings := _one_for_each_rule(found)):
        return

    call = digest([event.installed_for, event.command, added])
    attempts = {firing: turn.conversation.attempts[f"{firing.revision} {call}"] for firing in firings}
    stops = [firing for firing in firings if firing.action == "stop"]
    refusing = [firing for firing in firings if firing.action == "block" or (firing in stops and not attempts[firing])]
    deciding = refusing or stops
    turn.conversation.note(attempts=[f"{firing.revision} {call}" for firing in deciding] or None)
    # A refusal counts as heeded until the same call comes again.
    sent_again = [firing for firing in deciding if attempts[firing] == 1]
    _count(turn, [firing for firing in deciding if not attempts[firing]], "heeded")
    _count(turn, sent_again, "heeded", -1)
    if refusing:
        turn.refuses, turn.must_be_noted = True, refusing[0].action == "stop"
        _count(turn, refusing, "fired")
        turn.take(_choice(turn, refusing, _LEADS[refusing[0].action]))
    else:
        _count(turn, sent_again, "overridden")
        if sent_again and _is_counting(turn):
            turn.conversation.note(overridden=[Item(firing.rule, _AGAIN).described() for firing in sent_again])
        _tell(turn, [firing for firing in firings if firing.action == "tell"])


def after_failure(turn: Turn) -> list[str]:
    """Returns the rules that fired."""
    if firings := _one_for_each_rule(list(_matches(turn, "error", turn.event.error))):
        _tell(turn, firings)
    return [firing.rule["id"] for firing in firings]
