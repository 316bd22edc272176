"""Adding and editing a task."""

import re

from fastapi import APIRouter, Response

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.short_ids_pb2 import ResolveShortIdRequest
from cairn_api.v1.types_pb2 import Memory, Spec
from cairn_core.errors import CairnError, Conflict, InvalidArgument, NotFound, require_at_most
from cairn_core.kinds.tasks import MAX_DEPENDENCIES, SETTINGS
from cairn_core.scopes import PERSONAL
from cairn_portal.forms import Asked, Fields, Posted, at_own_address, see, submit
from cairn_portal.pages.memories.content_forms import as_form, joined
from cairn_portal.pages.memories.lookups import get_memory, get_to_change
from cairn_portal.resubmission import is_just_written
from cairn_portal.scope_tree import list_scopes, writable
from cairn_portal.text.merging import has_marks
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_TEXTS = ("title", "body")
# An id or its start, alone or at the end of a page's address.
_DEPENDENCY = re.compile(r"(?:\S*/)?([0-9a-f]{4}(?:-?[0-9a-f]){0,28})(?:[?#]\S*)?", re.IGNORECASE)


def _as_form(task: Memory) -> Fields:
    form = Fields(
        {name: str(getattr(task.spec, name)) for name in SETTINGS}, depends_on="\n".join(task.spec.depends_on)
    )
    form["priority"] = form["priority"] if task.spec.HasField("priority") else ""
    return Fields(form | {name: as_form(task)[name] for name in _TEXTS})


async def _dependencies(visit: Visit, typed: str) -> list[str]:
    words = typed.replace(",", " ").split()
    require_at_most("depends_on", len(words), MAX_DEPENDENCIES, "items")
    ids = []
    for word in words:
        try:
            if not (found := _DEPENDENCY.fullmatch(word)):
                raise NotFound("")
            request = ResolveShortIdRequest(short_id=found[1])
            ids.append((await visit.call(visit.services.short_ids.ResolveShortId, request)).id)
        except NotFound:
            raise InvalidArgument(
                f"`depends_on` has {word}, which is no task open to you.", field="depends_on"
            ) from None
    return ids


async def _as_spec(visit: Visit, form: Fields) -> Spec:
    return Spec(
        assignee=form["assignee"].strip(),
        priority=form.number("priority") if form["priority"].strip() else None,
        depends_on=await _dependencies(visit, form["depends_on"]),
        due=form["due"].strip(),
        schedule=form["schedule"].strip(),
        branch=form["branch"].strip(),
    )


def _at_its_field(refusal: CairnError) -> CairnError:
    """The service names a setting as a part of `spec`."""
    if found := re.search(r"`spec\.(\w+)`", refusal.message):
        return type(refusal)(refusal.message.replace("`spec.", "`"), field=found[1])
    return refusal


async def _new_page(visit: Visit, form: Fields, error: CairnError | None = None) -> Response:
    scopes = writable(await list_scopes(visit))
    if not error and form["scope"] not in scopes:
        form["scope"] = PERSONAL
    return visit.page("tasks/edit.html", task_id="", scopes=scopes, form=form, error=error)


@router.get("/new-task")
async def new(visit: Visitor, asked: Asked) -> Response:
    return await _new_page(visit, asked.only("scope"))


@router.post("/new-task")
async def create(visit: Visitor, form: Posted) -> Response:
    async def change() -> Response:
        spec = await _as_spec(visit, form)
        request = pb.CreateMemoryRequest(
            scope=form["scope"],
            content=pb.Content(kind="task", title=form["title"], body=form["body"] or form["title"], spec=spec),
            request_review=bool(spec.schedule),  # it runs only once it is approved
            request_id=form.sending_key,
        )
        made = await visit.call(visit.services.memory.CreateMemory, request)
        is_new = made.created or is_just_written(visit, made.memory)
        return see(f"/tasks/{made.memory.id}", done="saved" if is_new else "known")

    return await submit(change, lambda refusal: _new_page(visit, form, _at_its_field(refusal)))


async def _head(visit: Visit, task_id: str) -> Memory:
    served = await get_memory(visit, task_id)
    if served.kind != "task":
        raise NotFound("No such task is open to you.")
    return await get_memory(visit, task_id, served.pending_revision) if served.pending_revision else served


@router.get("/tasks/{task_id}/edit")
async def edit(visit: Visitor, task_id: str, asked: Asked) -> Response:
    await get_to_change(visit, task_id)
    head = await _head(visit, task_id)
    if elsewhere := at_own_address(visit.request, base_revision=head.revision):
        return elsewhere
    base = await get_memory(visit, task_id, asked.number("base_revision", head.revision))
    return visit.page("tasks/edit.html", task_id=head.id, form=Fields(_as_form(base), base_revision=str(base.revision)))


@router.post("/tasks/{task_id}/edit")
async def update(visit: Visitor, task_id: str, form: Posted) -> Response:
    async def change() -> Response:
        head = await _head(visit, task_id)
        base, now = _as_form(await get_memory(visit, task_id, form.number("base_revision"))), _as_form(head)
        changed = Fields({name: form[name] for name in base if form.get(name, base[name]) != base[name]})
        if changed and form.number("base_revision") != head.revision:
            if all(now[name] == text for name, text in changed.items()):  # the form was sent twice
                return see(f"/tasks/{head.id}", done="saved")
            texts, _ = joined(base, Fields({name: changed[name] for name in _TEXTS if name in changed}), now)
            form.update(now | changed | texts, base_revision=str(head.revision))
            raise Conflict(
                f"This task changed while you were editing, so yours is not saved yet. The form now has your changes "
                f"on top of revision {head.revision}, by {head.author.name}. Check it, then save."
            )
        if changed.get("body") == "" or (has_marks(changed["body"]) and not has_marks(base["body"])):
            raise InvalidArgument("`body` is required, without the marks of a clash.", field="body")
        content = pb.Content(title=changed["title"], body=changed["body"])
        clear = ["title"] if changed.get("title") == "" else []
        if changed.keys() & SETTINGS:
            content.spec.CopyFrom(await _as_spec(visit, Fields(base | changed)))
            clear += [] if content.spec.ListFields() else ["spec"]
        if not (content.title or content.body or content.spec.ListFields() or clear):
            return see(f"/tasks/{head.id}", done="unchanged")
        request = pb.UpdateMemoryRequest(
            id=head.id,
            expected_revision=head.latest_revision,
            content=content,
            clear=clear,
            request_review=bool(form["schedule"].strip()),
        )
        await visit.call(visit.services.memory.UpdateMemory, request)
        return see(f"/tasks/{head.id}", done="saved")

    async def redraw(refusal: CairnError) -> Response:
        if isinstance(refusal, NotFound):
            raise refusal
        return visit.page("tasks/edit.html", task_id=task_id, form=form, error=_at_its_field(refusal))

    return await submit(change, redraw)
