"""Restoring a memory whose successor or copy is active: the maintainer says what becomes of that one."""

from cairn_api.v1 import memory_pb2 as pb
from cairn_common.errors import Conflict, InvalidArgument
from cairn_portal.forms import Fields


def with_choice(request: pb.RestoreMemoryRequest | pb.DecideReviewRequest, form: Fields, heir: pb.Heir) -> None:
    """A post that names no `heir_id` is a program's, from before there was a choice, and keeps both."""
    if not heir.memory.id or "heir_id" not in form:
        return
    if form["heir_id"] != heir.memory.id:
        raise Conflict("Another memory has taken this one's place since you opened the page, so nothing was done.")
    if form["heir"] not in ("retire", "keep"):
        raise InvalidArgument(
            "Nothing was restored: choose what becomes of the memory that took its place.", field="heir"
        )
    if form["heir"] == "retire":
        request.retire_heir, request.heir_revision = heir.memory.id, form.number("heir_revision")
