"""Restoring a memory whose successor or copy is active: the maintainer says what becomes of that one."""

from cairn_api.v1 import memory_pb2 as pb
from cairn_core.errors import Conflict, InvalidArgument, InvalidState
from cairn_portal.forms import Fields
from cairn_portal.pages.reviews.cases import get_memory
from cairn_portal.visitor import Visit


async def with_choice(
    visit: Visit, request: pb.RestoreMemoryRequest | pb.DecideReviewRequest, form: Fields, heir: pb.Heir
) -> None:
    """A post that names no `heir_id` is a program's, from before there was a choice, and keeps both."""
    if "heir_id" not in form:
        return
    if not heir.memory.id:
        if form["heir"] == "retire" and (await get_memory(visit, form["heir_id"])).status == "active":
            raise InvalidState("Already done: this was restored, and both were kept. Retire the other from its page.")
        return
    if form["heir_id"] != heir.memory.id:
        raise Conflict("Another memory has taken this one's place since you opened the page, so nothing was done.")
    if form["heir"] not in ("retire", "keep"):
        raise InvalidArgument(
            "Nothing was restored: choose what becomes of the memory that took its place.", field="heir"
        )
    if form["heir"] == "retire":
        request.retire_heir, request.heir_revision = heir.memory.id, form.number("heir_revision")
