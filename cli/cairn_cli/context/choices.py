"""What to send at each moment. Each function returns its choice, and the hook records it once it is printed.

The conversation's notes hold the `task` in hand, its `task_paths`, and two running totals: `docs_chars` since the
task was given, and `rules_chars`, which starts with the brief. docs/search.md gives the reasons for the sizes.
A hook runs for each tool call, so what only one moment needs is imported there.
"""

import os
from collections.abc import Sequence

from cairn_cli.context.selection import Selection
from cairn_cli.hooks.event import MAX_PATHS
from cairn_cli.hooks.turn import Choice, Turn
from cairn_cli.memories import brief_text, recall_text
from cairn_cli.output import Json
from cairn_core.anchors import bears_on, covers
from cairn_core.briefs import MAX_SEEN, is_standing
from cairn_core.vocabulary import NOTICE

_PROMPT_CHARS = 2800  # holds the longest passage
_TOUCH_CHARS = 3000
_TASK_CHARS = 7000  # of passages, for a prompt and the files that are opened for it
_FEWEST_CHARS = 600  # with less room left, no passage is asked for
_TASK_PATHS = 8
_ASKED_CHARS = 20_000  # the server's JSON is larger than a hook's text of it

_FIRST_RULES_CHARS = 9950  # for the brief and the first edits' rules together
_FIRST_RULES = 20
_LATER_RULES_CHARS = 3000
_LATER_RULES = 3

_ANCHORED = "it is anchored to a file in hand"
_STANDING_HEADING = "Standing rules"
_RULES_HEADING = "Rules that may apply here"
_LESSONS_HEADING = "What the team learned about such an error"


def _comes_later(rule: Json, paths: Sequence[str]) -> bool:
    anchors = rule.get("anchors", ())
    waits = rule["kind"] == "convention" and bool(anchors or rule.get("triggers")) and not is_standing(rule)
    return waits and not bears_on(anchors, paths)


def _standing(turn: Turn) -> list[Json]:
    return [rule for rule in turn.rules if rule["trust"] == "approved" and is_standing(rule)]


def at_start(turn: Turn, paths: Sequence[str]) -> Choice:
    selection = Selection(turn)
    standing = _standing(turn)
    known = [rule["id"] for rule in standing if selection.is_known(rule)]  # these take none of the brief's room
    known += [rule["id"] for rule in turn.rules if _comes_later(rule, paths)]  # nor a line of its index
    brief = turn.ask("memory_brief", scope=turn.scope, paths=paths, seen=known[:MAX_SEEN])
    if turn.event.is_subagent:  # it can do nothing with what became of the user's requests
        brief = brief | {"news": [], "news_omitted": 0}
    fitted = {hit["id"]: hit for hit in brief["results"] if "body" in hit}
    rules = selection.checked(fitted.values())
    hook = brief_text.for_hook(brief, rules, turn.room, turn.size, selection.pointers(), has_others=bool(known))
    selection.take(hook.rules, "it is a standing rule")
    accounted = {*known, *fitted} - {rule["id"] for rule in rules if rule not in hook.rules}
    for rule in standing:
        if rule["id"] not in accounted:
            selection.leave_out(rule, "it did not fit in the brief")
    scopes = brief["scopes"] if hook.has_scopes else None
    return selection.choice(hook.text, scopes=scopes, rules_chars=len(hook.text), docs_chars=0, task_paths=[])


def without_server(turn: Turn) -> Choice:
    """The standing rules from the local copy, for when the server is away. A later hook still sends the brief."""
    selection = Selection(turn)
    rules = selection.fitting_rules(_STANDING_HEADING, [], _standing(turn), turn.room)
    selection.take(rules, "it is a standing rule")
    text = selection.rules_text(_STANDING_HEADING, rules)
    return selection.choice(text, rules_chars=len(text))


def _recall(turn: Turn, task: str, paths: Sequence[str]) -> Json:
    return turn.ask(
        "memory_recall",
        task=task or " ",  # a blank one gets only what is anchored
        paths=paths,
        scope=turn.scope,
        max_chars=_ASKED_CHARS,
        seen=turn.conversation.seen[-MAX_SEEN:],
        unasked=True,
        min_trust=os.environ.get("CAIRN_HOOK_MIN_TRUST", "").strip(),  # never a repository's to lower
    )


def _passages(selection: Selection, found: Json, room: int, grounds: str) -> tuple[str, int]:
    """Returns the text, and how much of `room` it uses. Anchored passages come first, and use none of it."""
    passages = selection.checked(found["passages"])
    follows_rules = any(NOTICE in text for text in selection.turn.texts)

    def render(chosen: Sequence[Json]) -> str:
        return recall_text.for_hook(found, chosen, selection.pointers(), follows_rules)

    anchored = selection.fitting([each for each in passages if each.get("anchored")], render, selection.turn.room)
    anchored_chars = len(render(anchored)) if anchored else 0
    others = [each for each in passages if not each.get("anchored")]
    matching = selection.fitting(others, lambda kept: render([*anchored, *kept]), anchored_chars + room)
    selection.take(anchored, _ANCHORED)
    selection.take(matching, grounds)
    text = render([*anchored, *matching])
    return text, len(text) - anchored_chars


def at_prompt(turn: Turn) -> Choice:
    from cairn_cli.context import prompts

    if prompts.is_chore(turn.event.task):
        return Choice()  # and the task in hand stays
    paths, notes = turn.event.mentioned_paths, turn.conversation.notes
    answers = {query: _recall(turn, query, paths) for query in prompts.queries(turn.event.task)}
    task = next((query for query, found in answers.items() if found["match"] == "strong"), [*answers][-1])
    passages = list({each["key"]: each for found in answers.values() for each in found["passages"]}.values())
    withheld = 0 if notes.get("task") == task else max(found["withheld"] for found in answers.values())
    found, selection = answers[task] | {"passages": passages, "withheld": withheld}, Selection(turn)
    text, spent = _passages(selection, found, _PROMPT_CHARS, "it matches the prompt")
    rules_chars = notes.get("rules_chars", 0) + spent * any(each["kind"] == "convention" for each in passages)
    return selection.choice(text, task=task, task_paths=paths, docs_chars=spent, rules_chars=rules_chars)


def after_tool(turn: Turn) -> Choice:
    """What is anchored to the files that a call touched, and the docs for them and the task. It asks the server."""
    notes, selection = turn.conversation.notes, Selection(turn)
    earlier, spent = notes.get("task_paths", []), notes.get("docs_chars", 0)
    task = notes.get("task", "") if len(earlier) < _TASK_PATHS and spent <= _TASK_CHARS - _FEWEST_CHARS else ""
    dealt_with = earlier if task else turn.conversation.paths
    if not (paths := [path for path in turn.event.touched_paths if path not in dealt_with][:MAX_PATHS]):
        return selection.choice("")
    found = _recall(turn, task, [*earlier, *paths] if task else paths)
    # A convention that did not match the prompt waits for an edit.
    passages = [each for each in found["passages"] if each.get("anchored") or each["kind"] != "convention"]
    room, grounds = min(_TOUCH_CHARS, _TASK_CHARS - spent), "it matches the task and the files in hand"
    text, more = _passages(selection, found | {"passages": passages, "withheld": 0}, room, grounds)
    return selection.choice(text, paths, docs_chars=spent + more, task_paths=[*earlier, *paths] if task else earlier)


def after_edit(turn: Turn) -> Choice:
    """The conventions for the files that a call touched, and for the lines that it added. It asks no server."""
    conversation, added_lines = turn.conversation, turn.event.added_lines
    paths = [path for path in turn.event.touched_paths if path not in conversation.paths][:MAX_PATHS]
    if not (paths or added_lines):
        return Choice()
    selection, spent = Selection(turn), conversation.notes.get("rules_chars", 0)
    conventions = [rule for rule in turn.rules if rule["kind"] == "convention"]
    for_paths = [rule for rule in conventions if any(covers(rule.get("anchors", ()), path) for path in paths)]
    anchored = selection.fitting_rules(_RULES_HEADING, [], for_paths, turn.room)
    anchored_chars = len(selection.rules_text(_RULES_HEADING, anchored)) if anchored else 0

    # Anchors and triggers already say when their rule applies.
    general = [rule for rule in conventions if not (rule.get("anchors") or rule.get("triggers"))]
    ranked = []
    if added_lines and not all(map(conversation.has, general)):
        from cairn_cli.context import word_matching

        ranked = word_matching.rules_for_edit(general, added_lines)
    # Those already sent keep their places, so that many edits of one kind do not bring every rule in turn.
    room = max(_FIRST_RULES_CHARS - spent, _LATER_RULES_CHARS)
    best = ranked[: _FIRST_RULES if room > _LATER_RULES_CHARS else _LATER_RULES]
    matching = selection.fitting_rules(_RULES_HEADING, anchored, best, anchored_chars + room)

    selection.take(anchored, _ANCHORED)
    selection.take(matching, "it matches the words of an edit")
    text = selection.rules_text(_RULES_HEADING, [*anchored, *matching])
    return selection.choice(text, rules_chars=spent + len(text) - anchored_chars)


def _has_error_trigger(rule: Json) -> bool:
    return any(trigger["on"] == "error" for trigger in rule.get("triggers", ()))


def after_failure(turn: Turn) -> Choice:
    """The lessons for a failed call's output. It asks no server."""
    from cairn_cli.context import word_matching

    lessons = [rule for rule in turn.rules if rule["kind"] == "lesson" and not _has_error_trigger(rule)]
    selection, matching = Selection(turn), word_matching.lessons_for_error(lessons, turn.event.error)
    chosen = selection.fitting_rules(_LESSONS_HEADING, [], matching, turn.room)
    selection.take(chosen, "it matches the words of an error")
    return selection.choice(selection.rules_text(_LESSONS_HEADING, chosen))
