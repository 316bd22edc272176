"""What each kind of memory asks of its content."""

from collections.abc import Callable

from cairn_core.content import Content
from cairn_core.errors import InvalidArgument
from cairn_core.kinds.tables import checked_table
from cairn_core.kinds.tasks import SETTINGS
from cairn_memory.notes.policy.secrets import checked_secret
from cairn_memory.notes.policy.tasks import checked_task

NAMED = ("skill", "table", "secret")  # the title is a name, which is unique in its scope

_SPEC_PARTS = {
    "task": SETTINGS,
    "table": ("fields", "primary_key"),
    "secret": ("reference",),
}

# Each returns the content as it is stored, or refuses it.
_CHECKS: dict[str, Callable[[Content], Content]] = {
    "secret": checked_secret,
    "table": checked_table,
    "task": checked_task,
}


def checked(content: Content) -> Content:
    for part in content.spec:
        if part not in _SPEC_PARTS.get(content.kind, ()):
            owner = next(kind for kind, parts in _SPEC_PARTS.items() if part in parts)
            raise InvalidArgument(f"`spec.{part}` is for a {owner}, and this `kind` is {content.kind}.", field="spec")
    if check := _CHECKS.get(content.kind):
        content = check(content)
    if content.kind in NAMED and not content.title:
        raise InvalidArgument(f"A {content.kind} needs a `title`, which is its name.", field="title")
    return content


def require_changeable(old: str, new: str) -> None:
    """Refuses a change of kind that would strand a table's rows, or a task's claims and runs."""
    if old != new and {old, new} & _SPEC_PARTS.keys():
        raise InvalidArgument(f"A {old} cannot become a {new}. Create a new memory, and retire this one.", field="kind")
