"""Writing and editing a memory."""

import asyncio
from typing import Any

from fastapi import APIRouter, Response

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.types_pb2 import Memory
from cairn_core.errors import CairnError, Conflict, InvalidArgument, NotFound
from cairn_core.scopes import PERSONAL
from cairn_portal.forms import Asked, Fields, Posted, at_own_address, see, submit, url
from cairn_portal.pages.memories.content_forms import (
    as_change,
    as_content,
    as_form,
    changed_in,
    cleared,
    for_successor,
    joined,
)
from cairn_portal.pages.memories.lookups import get_memory, get_to_change
from cairn_portal.pages.memories.trigger_forms import with_triggers
from cairn_portal.resubmission import is_just_written
from cairn_portal.scope_tree import list_scopes, writable
from cairn_portal.text import merging
from cairn_portal.text.diffs import word_diff
from cairn_portal.text.exact import exact
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()


async def _head(visit: Visit, memory_id: str) -> Memory:
    """The revision that an edit starts from."""
    served = await get_memory(visit, memory_id)
    return await get_memory(visit, memory_id, served.pending_revision) if served.pending_revision else served


def _edit_form(head: Memory) -> Fields:
    return Fields(as_form(head), base_revision=str(head.revision), expected_revision=str(head.latest_revision))


async def _new_page(visit: Visit, form: Fields, error: CairnError | None = None) -> Response:
    scopes = writable(await list_scopes(visit))
    if not error and not form["supersedes"] and form["scope"] not in scopes:
        form["scope"] = PERSONAL
    address = url("/new", form.only("supersedes", "supersedes_revision")) if form["supersedes"] else ""
    return visit.page("memories/new.html", scopes=scopes, form=form, error=error, form_address=address)


@router.get("/new")
async def new(visit: Visitor, asked: Asked) -> Response:
    form = Fields(scope=asked["scope"], ask_review="yes")
    if asked["supersedes"]:
        original = await get_to_change(visit, asked["supersedes"])
        if original.kind == "secret":  # its name is taken, so it is replaced by an edit
            return see(f"/secrets/{original.id}/edit")
        if elsewhere := at_own_address(
            visit.request, supersedes=original.id, supersedes_revision=original.latest_revision
        ):
            return elsewhere
        form.update(for_successor(original), scope=original.scope, supersedes=original.id)
        form["supersedes_revision"] = str(asked.number("supersedes_revision", original.latest_revision))
    return await _new_page(visit, form)


@router.post("/new")
async def create(visit: Visitor, posted: Posted) -> Response:
    form = with_triggers(posted)

    async def change() -> Response:
        request = pb.CreateMemoryRequest(
            scope=form["scope"],
            content=as_content(form),
            supersedes=form["supersedes"],
            supersedes_revision=form.number("supersedes_revision", 0),
            request_review=bool(form["ask_review"]),
            request_id=form.sending_key,
        )
        made = await visit.call(visit.services.memory.CreateMemory, request)
        if made.review.action == "supersede":
            return see(f"/reviews/{made.review.id}", done="proposed")
        if not made.created and not is_just_written(visit, made.memory):
            return see(f"/memories/{made.memory.id}", done="known")
        is_unasked = request.request_review and not made.review.id and made.memory.scope != PERSONAL
        return see(
            f"/memories/{made.memory.id}", done="saved-unasked" if is_unasked else "saved", like=made.rejected_before.id
        )

    async def redraw(refusal: CairnError) -> Response:
        if isinstance(refusal, Conflict):
            form["supersedes_revision"] = str(refusal.details["current_revision"])
            refusal = Conflict("The memory that this replaces was edited. Read it, then save.")
        return await _new_page(visit, form, refusal)

    return await submit(change, redraw)


def _edit_page(
    visit: Visit, memory_id: str, form: Fields, error: CairnError | None = None, **shown: object
) -> Response:
    values: dict[str, Any] = {"theirs": None, "result": None, "newer": None} | shown
    values["form_address"] = url(visit.path, form.only("base_revision", "expected_revision"))
    return visit.page("memories/edit.html", memory_id=memory_id, form=form, error=error, **values)


@router.get("/memories/{memory_id}/edit")
async def edit(visit: Visitor, memory_id: str) -> Response:
    await get_to_change(visit, memory_id)
    head, asked = await _head(visit, memory_id), Fields(visit.request.query_params)
    if head.kind == "secret":
        return see(f"/secrets/{head.id}/edit")
    if elsewhere := at_own_address(visit.request, base_revision=head.revision, expected_revision=head.latest_revision):
        return elsewhere
    expected = asked.number("expected_revision", head.latest_revision)
    base_revision = asked.number("base_revision", head.revision)
    base = head if base_revision == head.revision else await get_memory(visit, memory_id, base_revision)
    form = Fields(_edit_form(base), expected_revision=str(expected))
    return _edit_page(visit, head.id, form, newer=head if expected != head.latest_revision else None)


async def _merge_page(visit: Visit, base: Memory, changed: Fields, why: str = "so yours is not saved yet") -> Response:
    head = await _head(visit, base.id)
    both, clashing = await asyncio.to_thread(joined, as_form(base), changed, as_form(head))
    if head.revision > base.revision:
        said = f"{head.author.name} saved revision {head.revision} while you were editing, {why}."
    else:
        said = f"Another edit was made and dropped while you were editing, {why}."
    if clashing:
        said += (
            f" You both changed {', '.join(f'`{name}`' for name in clashing)}. A field of one line has your text, and a"
            " longer one has both versions between marks. A trigger is there in both versions. Settle them, then save."
        )
    elif both:
        said += " The form now has both changes. Check it, then save."
    result = None
    if "body" in both and "body" not in clashing:
        result = await asyncio.to_thread(word_diff, as_form(head)["body"], both["body"])
    form = Fields(_edit_form(head) | both)
    return _edit_page(visit, base.id, form, Conflict(said), theirs=await exact(head, base), result=result)


def _require_settled(base: Fields, changed: Fields) -> None:
    if changed.get("body") == "":
        raise InvalidArgument("`body` is required.", field="body")
    for name, text in changed.items():
        if merging.has_marks(text) and not merging.has_marks(base[name]):
            raise InvalidArgument(
                f"`{name}` still has the marks of a clash. Keep one version, and delete them.", field=name
            )


@router.post("/memories/{memory_id}/edit")
async def update(visit: Visitor, memory_id: str, posted: Posted) -> Response:
    form = with_triggers(posted)

    async def change() -> Response:
        base = await get_memory(visit, memory_id, form.number("base_revision"))
        if not (changed := changed_in(form, base)):
            return see(f"/memories/{base.id}", done="unchanged")
        _require_settled(as_form(base), changed)
        expected = form.number("expected_revision")
        if (head := await _head(visit, memory_id)).revision < base.revision:
            # The service would take the untouched fields from another revision than the form showed.
            whole = Fields(_edit_form(head) | as_form(base) | changed)
            said = f"Revision {base.revision}, which you started from, was dropped. Save again to propose all this."
            return _edit_page(visit, memory_id, whole, Conflict(said))
        request = pb.UpdateMemoryRequest(
            id=memory_id,
            expected_revision=expected,
            content=as_change(form, base),
            clear=cleared(changed),
        )
        try:
            saved = (await visit.call(visit.services.memory.UpdateMemory, request)).memory
        except Conflict:
            return await _merge_page(visit, base, changed)
        if saved.latest_revision > saved.revision > expected:  # sent again, after someone's later edit
            return await _merge_page(visit, saved, Fields(), f"after yours was saved as revision {saved.revision}")
        return see(
            f"/memories/{saved.id}", revision=saved.revision, done="saved" if saved.revision > expected else "unchanged"
        )

    async def redraw(refusal: CairnError) -> Response:
        if isinstance(refusal, NotFound):
            raise refusal
        return _edit_page(visit, memory_id, form, refusal)

    return await submit(change, redraw)
