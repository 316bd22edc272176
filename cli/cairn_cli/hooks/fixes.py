"""Notices that a command which failed has passed, and asks the agent to record what fixed it.

The conversation's `steps` are its edits and commands, in order. An edit has `files`. A command has checksums of its
`parts`, its `setup` of variables and its `folder`. If it `failed`, it has the `pattern` of its error, the `lessons`
that fired, and whether its output `names_own_edit`.
"""

# ruff: noqa: PTH112, PTH118, PTH119

import json
import os
import re
from collections.abc import Iterator, Sequence

from cairn_cli.hooks import proposing
from cairn_cli.hooks.event import Event
from cairn_cli.hooks.place import digest
from cairn_cli.hooks.turn import Turn
from cairn_cli.output import Json

_MAX_SCRIPT_CHARS = 10_000
# These commands only look. If one fails, that is its answer, as when `grep` finds no match.
_LOOKING = frozenset(
    """[ [[ ack ag awk cat cd cmp command date diff echo egrep false fd fgrep file find grep head jq less ls nl pgrep
    printenv printf ps pwd rg sed sleep stat tail test tree true type wc which""".split()  # noqa: SIM905
) | {"git diff", "git grep"}
_FIXING_NOTHING = ("git status", "git log", "git show", "git blame", "pip list", "pip show", "npm ls")
_EDITING = (
    r"\b(?:sed|perl) +-\w*i|^(?:cat|echo|printf)\b.*[^\d&]>"
    r"|^(?:patch|git (?:apply|restore|revert|stash|checkout (?:\.|--)))"
)
_TEXT = r"""(?s)<<-? *['"]?(\w+).*?\n\s*\1\b|'[^']*'|"[^"]*\""""  # a here-document, or quotes
_INERT = str.maketrans("&|;\n", "____")


def _parts(script: str) -> Iterator[str]:
    """Each pipeline's first command. A rerun often differs from the run in its pipes and redirections alone."""
    script = script[:_MAX_SCRIPT_CHARS]
    if any(mark in script for mark in ("<<", "'", '"')):
        script = re.sub(_TEXT, lambda text: text[0].translate(_INERT), script)
    for pipeline in script.replace("\\\n", " ").replace("&&", "\n").replace("||", "\n").replace(";", "\n").split("\n"):
        if words := pipeline.partition("|")[0].strip("() \t").split():
            yield " ".join(words)


def _line_of(words: list[str]) -> str:
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else " ".join(words)


def _step(event: Event) -> Json:
    """Describes the call as a step. Empty for a call that changes nothing, such as `ls`."""
    if event.is_edit:
        return {} if event.has_failed else {"files": event.touched_paths}
    if not event.command:
        return {}
    step: Json = {}
    folder, setup, parts = event.command_folder, [], []
    for part in _parts(script if isinstance(script := event.command, str) else _line_of(script)):
        words = part.split()
        while words and ("=" in words[0] or words[0] in ("env", "sudo", "time", "timeout") or words[0].isdigit()):
            setup += [word] if "=" in (word := words.pop(0)) else []
        words = words[: next((at for at, word in enumerate(words) if ">" in word[:2]), None)]
        if words[:1] == ["cd"] and os.path.isdir(moved := os.path.join(folder, "".join(words[1:2]).strip("'\""))):
            folder = os.path.normpath(moved)
        elif re.search(_EDITING, part):
            step["files"] = event.touched_paths
        elif words and not _LOOKING & {os.path.basename(words[0]), " ".join(words[:2])}:
            parts.append(" ".join(words))
    if parts:
        step |= {"parts": list(map(digest, parts)), "setup": digest(setup), "folder": digest(folder)}
        step |= {"fixes_nothing": True} if all(part.startswith(_FIXING_NOTHING) for part in parts) else {}
    return step


def _runs(step: Json, earlier: Json) -> bool:
    """Whether this step runs every part of the earlier command, in the same folder."""
    return "parts" in earlier and step.get("folder") == earlier["folder"] and {*step["parts"]} >= {*earlier["parts"]}


def _open_failures(steps: Sequence[Json], passed: Json) -> list[int]:
    """The indexes of the steps at which this command has failed since it last passed."""
    found: list[int] = []
    for at, step in enumerate(steps):
        if step.get("failed"):
            found += [at] * _runs(passed, step)
        elif found:
            found = [place for place in found if not _runs(step, steps[place])]
    return found


def _edited(steps: Sequence[Json]) -> set[str]:
    return {path for step in steps for path in step.get("files", ())}


def _is_lesson(before: Sequence[Json], failure: Json, after: Sequence[Json]) -> bool:
    """Whether the agent did something to fix the failure, other than undo its own mistake.

    `after` ends with the run in which the error was gone.
    """
    *between, last = after
    if _edited(before) & _edited(after):
        return False
    commands = [step for step in between if "parts" in step and not (step.get("failed") or step.get("fixes_nothing"))]
    if commands or last["setup"] != failure["setup"] or last["parts"] != failure["parts"]:
        return True
    passes = [at for at, step in enumerate(before) if _runs(step, failure) and not step.get("failed")]
    broke_it = bool(passes) and any("files" in step for step in before[passes[-1] :])
    return any("files" in step for step in after) and not (broke_it or failure.get("names_own_edit"))


def _fixed_pattern(steps: Sequence[Json], failures: list[int]) -> str:
    """The pattern of the first error that is worth a lesson. There may be several, since a fix can uncover another."""
    known = {steps[at].get("pattern") for at in failures if steps[at].get("lessons")}
    first_at: dict[str, int] = {}
    for at, gone_at in zip(failures, [*failures[1:], len(steps) - 1], strict=True):
        pattern = steps[at].get("pattern", "")
        start = first_at.setdefault(pattern, at)
        is_gone = pattern and pattern != steps[gone_at].get("pattern")
        if is_gone and pattern not in known and _is_lesson(steps[:start], steps[start], steps[start + 1 : gone_at + 1]):
            return str(pattern)
    return ""


def _ask_for_lesson(turn: Turn, pattern: str) -> None:
    asked = turn.conversation.latest.get("asked_for_lessons", [])
    if pattern and digest(pattern) not in asked:
        trigger = json.dumps([{"on": "error", "pattern": pattern}], ensure_ascii=False)
        request = (
            "this command failed earlier, and passes now. Unless the cause was your own change, record what fixed it "
            f"with memory_create, so that whoever meets this error is told: `kind` lesson, `triggers` {trigger}, the "
            "cause and the fix in a few sentences"
        )
        proposing.ask(turn, request, asked_for_lessons=[*asked, digest(pattern)])


def _branch(event: Event) -> str:
    """The current branch. Git's errors name it, but a pattern must not, since it differs between clones."""
    if not re.search(r"\bgit ", event.script_text):
        return ""
    from cairn_cli import git
    from cairn_core.errors import SetupError

    try:
        return git.ask(event.root, "branch", "--show-current", timeout_s=0.3).strip()
    except SetupError:
        return ""


def _failure(turn: Turn, lessons: list[str]) -> Json:
    from cairn_cli.hooks.error_patterns import error_pattern

    output, own = turn.event.error, _edited(turn.conversation.steps)
    return {
        "failed": True,
        "pattern": error_pattern(output, _branch(turn.event)),
        "lessons": lessons,
        "names_own_edit": any(os.path.basename(path) in output for path in own),
    }


def follow(turn: Turn, lessons: list[str]) -> None:
    """Records a call that has ended. `lessons` are the ids of those that fired on it."""
    event, steps = turn.event, turn.conversation.steps
    if not (event.has_ended and (step := _step(event))):
        return
    if "parts" in step and (lessons or event.has_failed):
        step |= _failure(turn, lessons)
    failures = _open_failures(steps, step) if "parts" in step and "failed" not in step else []
    if steps[-1:] != [step]:
        turn.conversation.note(step=step)
    if failures:
        helped = dict.fromkeys(lesson for at in failures for lesson in steps[at]["lessons"])
        turn.counts += [(lesson, "heeded", 1) for lesson in helped]
        _ask_for_lesson(turn, _fixed_pattern(steps, failures))
