"""What a task's spec may hold. The database checks what needs other rows: the assignee, dependencies and cycles."""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from typing import Any
from uuid import UUID

from cairn_core.content import Content
from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.kinds.tasks import MAX_DEPENDENCIES
from cairn_core.text.validation import require_storable
from cairn_core.times import parse_time
from cairn_memory.notes.policy.schedules import lines_of, parse_schedule

# Narrower than git's rule, since an agent will put the name in a command.
_BRANCH = re.compile(r"(?!.*\.\.)\w[\w./+@#=,-]{0,254}")


def _assignee(typed: str) -> str:
    return require_storable("spec.assignee", typed.strip().removeprefix("@").lower())


def _priority(typed: int) -> int:
    if typed < 0:
        raise InvalidArgument("`spec.priority` must be 0 or more. 0 comes first.", field="spec")
    return typed


def _depends_on(typed: list[str]) -> list[str]:
    require_at_most("spec.depends_on", len(typed), MAX_DEPENDENCIES, "items")
    try:
        return list(dict.fromkeys(str(UUID(each.strip())) for each in typed))
    except ValueError:
        raise InvalidArgument("`spec.depends_on` must hold the ids of tasks.", field="spec") from None


def _due(typed: str) -> str:
    with suppress(ValueError):
        return date.fromisoformat(typed.strip()).isoformat()
    moment = parse_time("spec.due", typed)
    return moment.isoformat().replace("+00:00", "Z") if moment else ""


def _schedule(typed: str) -> str:
    if typed.strip():
        parse_schedule(typed)
    return "\n".join(lines_of(typed))


def _branch(typed: str) -> str:
    if (name := typed.strip()) and not _BRANCH.fullmatch(name):
        raise InvalidArgument(
            "`spec.branch` must be a git branch's name, of letters, digits and . / _ + @ # = , -", field="spec"
        )
    return name


_PARTS: dict[str, Any] = {"assignee": _assignee, "priority": _priority, "depends_on": _depends_on, "due": _due}
_PARTS |= {"schedule": _schedule, "branch": _branch}


def checked_task(content: Content) -> Content:
    spec = {name: part for name, typed in content.spec.items() if (part := _PARTS[name](typed)) != ""}
    return replace(content, spec=spec)


def left_behind(content: Content) -> str:
    """Tells someone who shares or promotes a task what is not copied.

    Only the revision is, since only that was offered.
    """
    if content.kind != "task":
        return ""
    told = "A task's notes stay with the original, and a claim on it ends. Put what the next holder needs in the text."
    if "schedule" in content.spec:
        told += " The copy has no schedule. To run it, add one and ask for review."
    return told
