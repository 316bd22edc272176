"""Restoring a memory whose successor or copy is active: the maintainer says what becomes of that one."""

from cairn_api.v1 import memory_pb2 as pb
from cairn_core.errors import Conflict, InvalidArgument, InvalidState
from cairn_portal.forms import Fields
from cairn_portal.pages.memories.lookups import get_memory
from cairn_portal.visitor import Visit


async def with_choice(
    visit: Visit, request: pb.RestoreMemoryRequest | pb.DecideReviewRequest, form: Fields, replacement: pb.Replacement
) -> None:
    if not replacement.memory.id:
        if form["replacement"] == "retire" and (await get_memory(visit, form["replacement_id"])).status == "active":
            raise InvalidState("Already done: this was restored, and both were kept. Retire the other from its page.")
        return
    if form["replacement_id"] != replacement.memory.id:
        raise Conflict("Another memory has taken this one's place since you opened the page, so nothing was done.")
    if form["replacement"] not in ("retire", "keep"):
        raise InvalidArgument(
            "Nothing was restored: choose what becomes of the memory that took its place.", field="replacement"
        )
    if form["replacement"] == "retire":
        request.retire_replacement = replacement.memory.id
        request.replacement_revision = form.number("replacement_revision")
