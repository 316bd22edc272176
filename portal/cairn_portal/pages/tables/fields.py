"""Making a table, and changing its description and fields."""

from collections.abc import Mapping, Sequence

from fastapi import APIRouter, Response

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.types_pb2 import Spec, TableField
from cairn_core.errors import CairnError, Conflict, InvalidArgument
from cairn_core.kinds.ready_made_tables import READY_MADE
from cairn_core.kinds.tables import MAX_FIELDS
from cairn_core.scopes import PERSONAL
from cairn_portal.forms import Asked, Fields, Posted, at_own_address, see, submit
from cairn_portal.pages.memories.lookups import get_memory
from cairn_portal.pages.tables.lookups import address, table_in
from cairn_portal.scope_tree import list_scopes, writable
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_SPARE_FIELDS = 4
_LABELS = {"title": "name", "body": "description"}


def _as_form(types: Mapping[str, str], key: Sequence[str]) -> Fields:
    form = Fields()
    for n, (name, kind) in enumerate(types.items()):
        form |= {f"field{n}": name, f"type{n}": kind, f"key{n}": "yes" * (name in key)}
    return form


def _filled(form: Fields) -> list[int]:
    return [n for n in range(MAX_FIELDS) if form[f"field{n}"].strip()]


def _content(form: Fields) -> pb.Content:
    if not (filled := _filled(form)):
        raise InvalidArgument("Name at least one field.", field="field0")
    fields = [TableField(name=form[f"field{n}"], type=form[f"type{n}"] or "string") for n in filled]
    spec = Spec(fields=fields, primary_key=[form[f"field{n}"] for n in filled if form[f"key{n}"]])
    if not form["name"].strip():
        raise InvalidArgument("`name` is required.", field="name")
    return pb.Content(kind="table", title=form["name"], body=form["description"].strip() or form["name"], spec=spec)


async def _page(visit: Visit, form: Fields, error: CairnError | None = None, name: str = "") -> Response:
    shown = min(max(_filled(form), default=-1) + 1 + _SPARE_FIELDS, MAX_FIELDS)
    action, scopes = f"{address(name)}/fields" if name else "/new-table", writable(await list_scopes(visit))
    return visit.page(
        "tables/fields.html", name=name, action=action, shown=shown, scopes=scopes, form=form, error=error
    )


@router.get("/new-table")
async def new(visit: Visitor, asked: Asked) -> Response:
    form = Fields(scope=asked["scope"] if asked["scope"] in writable(await list_scopes(visit)) else PERSONAL)
    if ready := READY_MADE.get(asked["name"]):
        form |= _as_form(ready.types, ready.key) | {"name": asked["name"], "description": ready.description}
    return await _page(visit, form)


@router.post("/new-table")
async def create(visit: Visitor, form: Posted) -> Response:
    async def change() -> Response:
        request = pb.CreateMemoryRequest(scope=form["scope"], content=_content(form), request_id=form.sending_key)
        made = (await visit.call(visit.services.memory.CreateMemory, request)).memory
        return see(address(made.title), scope=made.scope, done="saved")

    if form["go_on"]:
        return await _page(visit, form)
    return await submit(change, lambda refusal: _page(visit, form, refusal), **_LABELS)


@router.get("/tables/{name}/fields")
async def edit(visit: Visitor, name: str, asked: Asked) -> Response:
    served = await get_memory(visit, (await table_in(visit, name, asked["scope"])).id)
    state = {"base_revision": served.pending_revision or served.revision, "expected_revision": served.latest_revision}
    if elsewhere := at_own_address(visit.request, scope=served.scope, **state):
        return elsewhere
    base = await get_memory(visit, served.id, asked.number("base_revision", state["base_revision"]))
    form = _as_form({field.name: field.type for field in base.spec.fields}, base.spec.primary_key)
    form |= {"name": base.title, "description": base.body, "scope": served.scope, "memory_id": served.id}
    form["expected_revision"] = str(asked.number("expected_revision", served.latest_revision))
    return await _page(visit, form, name=name)


@router.post("/tables/{name}/fields")
async def update(visit: Visitor, name: str, form: Posted) -> Response:
    async def change() -> Response:
        served, content = await get_memory(visit, form["memory_id"]), _content(form)
        if set(content.spec.primary_key) == set(served.spec.primary_key):  # whose order the form does not show
            content.spec.primary_key[:] = served.spec.primary_key
        request = pb.UpdateMemoryRequest(
            id=served.id, expected_revision=form.number("expected_revision"), content=content
        )
        saved = (await visit.call(visit.services.memory.UpdateMemory, request)).memory
        if (await get_memory(visit, served.id)).revision != saved.revision:  # it awaits review
            return see(f"/memories/{saved.id}", revision=saved.revision, done="saved")
        return see(address(saved.title), scope=saved.scope, done="saved")

    async def redraw(refusal: CairnError) -> Response:
        if "current_revision" in refusal.details:
            form["expected_revision"] = str(refusal.details["current_revision"])
            refusal = Conflict("The table was changed meanwhile. Read its history, then save to replace that change.")
        return await _page(visit, form, refusal, name)

    return await _page(visit, form, name=name) if form["go_on"] else await submit(change, redraw, **_LABELS)
