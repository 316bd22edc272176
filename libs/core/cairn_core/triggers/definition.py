"""What a trigger is, which ones are refused, and how one reads in plain words."""

from collections.abc import Mapping, Sequence
from typing import Any, NotRequired, TypedDict, cast

import re2

from cairn_core.errors import InvalidArgument, require_at_most, require_one_of
from cairn_core.text.validation import clean_list, require_storable
from cairn_core.triggers.matching import compiled, first_match, watched_paths

EVENTS = ("command", "edit", "error")
ACTIONS = ("tell", "stop", "block")  # the mildest first
KINDS_WITH_TRIGGERS = ("convention", "decision", "lesson")
MAX_TRIGGERS = 20
MAX_CHARS = 500  # of a pattern, a path or an example
MAX_ITEMS = 20  # paths, examples or counterexamples
_MAX_PROGRAM_SIZE = 10_000  # RE2's own measure of what a pattern costs for each character of text
_LISTS = ("paths", "examples", "counterexamples")
# These have nothing in common, so a pattern that finds them all would fire on nearly any line.
_UNRELATED_LINES = ("make", "git status", "x = 1", "Done.", "return 0;")


class Trigger(TypedDict):
    """Plain JSON, so that a hook can use a thousand of them as it read them."""

    on: str
    pattern: str
    action: str
    paths: NotRequired[list[str]]
    examples: NotRequired[list[str]]
    counterexamples: NotRequired[list[str]]


def parse_triggers(given: object) -> list[Trigger]:
    """Checks triggers, fills in the default action, and drops repeats. Raises InvalidArgument with the reason."""
    if isinstance(given, str) or not isinstance(given, Sequence):
        raise InvalidArgument("`triggers` must be a list.", field="triggers")
    require_at_most("triggers", len(given), MAX_TRIGGERS, "items")
    triggers: list[Trigger] = []
    for number, fields in enumerate(given, 1):
        try:
            trigger = _read(fields)
            _check_pattern(trigger["pattern"])
            _check_examples(trigger)
        except InvalidArgument as error:
            raise InvalidArgument(f"Trigger {number}: {error}", **error.details | {"field": "triggers"}) from None
        if trigger not in triggers:
            triggers.append(trigger)
    return triggers


def _read(fields: object) -> Trigger:
    if not isinstance(fields, Mapping):
        raise InvalidArgument("it must be an object with `on` and `pattern`.")
    if not fields.keys() <= Trigger.__annotations__.keys():
        raise InvalidArgument(f"it has an unknown field. The fields are: {', '.join(Trigger.__annotations__)}.")
    trigger: dict[str, Any] = {
        "on": require_one_of("on", fields.get("on", ""), EVENTS),
        "pattern": _text("pattern", fields.get("pattern")),
        "action": require_one_of("action", fields.get("action") or "tell", ACTIONS),
    }
    for name in _LISTS:
        items = fields.get(name) or []
        if isinstance(items, str) or not isinstance(items, Sequence):
            raise InvalidArgument(f"`{name}` must be a list.")
        require_at_most(name, len(items), MAX_ITEMS, "items")
        texts = [_text(name, item) for item in items]
        # An example keeps its spaces, since a pattern may be about them.
        if kept := clean_list(name, texts) if name == "paths" else list(filter(None, texts)):
            trigger[name] = kept
    if trigger["on"] == "error" and trigger["action"] != "tell":
        raise InvalidArgument("the call has already failed when an `error` trigger fires, so `action` must be tell.")
    if trigger["on"] != "edit" and "paths" in trigger:
        raise InvalidArgument("only an `edit` trigger has `paths`.")
    return cast(Trigger, trigger)


def _text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise InvalidArgument(f"`{name}` must hold text.")
    require_at_most(name, len(value), MAX_CHARS, "characters")
    return require_storable(name, value)


def _check_pattern(pattern: str) -> None:
    try:
        expression = compiled(pattern)
    except re2.error as error:
        # RE2 quotes the pattern after the colon, and no error holds a memory's text.
        reason = error.args[0].decode(errors="replace").partition(":")[0]
        hint = " RE2 has no look-around and no backreferences." * ("perl" in reason or "escape" in reason)
        raise InvalidArgument(f"`pattern` does not compile: {reason}.{hint}") from None
    if expression.programsize > _MAX_PROGRAM_SIZE:
        raise InvalidArgument("`pattern` is too costly to run. Lower its counts of repeats.")
    if all(expression.search(line.encode()) for line in _UNRELATED_LINES):
        raise InvalidArgument("`pattern` matches everything, or nearly. Name the text that it should find.")


def _check_examples(trigger: Trigger) -> None:
    how = " It is searched in each simple command, without quotes or redirections." * (trigger["on"] == "command")
    for number, example in enumerate(trigger.get("examples", []), 1):
        if first_match(trigger, example) is None:
            raise InvalidArgument(f"`pattern` does not match example {number}.{how}")
    for number, counterexample in enumerate(trigger.get("counterexamples", []), 1):
        if first_match(trigger, counterexample) is not None:
            raise InvalidArgument(f"`pattern` matches counterexample {number}.")


def describe(trigger: Trigger, anchors: Sequence[str] = ()) -> str:
    """One sentence, in plain text. `anchors` are the memory's."""
    files = " or ".join(watched_paths(trigger, anchors)) or "any file"
    when = {
        "command": "a command",
        "edit": f"a line added to {files}",
        "error": "a line of a failed call's output",
    }[trigger["on"]]
    then = {
        "tell": "show the agent this rule",
        "stop": "refuse the call once and show this rule",
        "block": "refuse the call every time and show this rule",
    }[trigger["action"]]
    return f"When {when} matches `{trigger['pattern']}`, {then}."
