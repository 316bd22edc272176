"""Lists the secrets that the visitor can read, and has the form that records where one is kept."""

from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Response

from cairn_api.v1 import memory_pb2, secrets_pb2
from cairn_api.v1.types_pb2 import Memory, Spec
from cairn_core.errors import CairnError, Conflict, InvalidArgument, NotFound, SecretDetected
from cairn_core.kinds.secret_references import STORES, parse_reference
from cairn_core.scopes import PERSONAL
from cairn_portal.forms import REFUSALS, Asked, Fields, Posted, at_own_address, blaming, see, submit
from cairn_portal.pages.memories.lookups import get_memory, get_to_change
from cairn_portal.scope_tree import list_scopes, writable
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_PAGE_ROWS = 100
_LABELS = {"title": "name", "body": "purpose", "spec": "reference"}


@router.get("/secrets")
async def secrets(visit: Visitor, asked: Asked) -> Response:
    form, found, offset, error = asked.only("scope"), secrets_pb2.ListSecretsResponse(), 0, None
    try:
        offset = asked.number("offset", 0)
        request = secrets_pb2.ListSecretsRequest(scope=form["scope"], offset=offset, limit=_PAGE_ROWS)
        found = await visit.call(visit.services.secrets.ListSecrets, request)
    except REFUSALS as refusal:
        error = blaming(refusal)
    shown: dict[str, Any] = {"found": found, "offset": offset, "page_rows": _PAGE_ROWS, "stores": STORES}
    return visit.page("secrets/secrets.html", scopes=await list_scopes(visit), form=form, error=error, **shown)


def _content(form: Fields) -> memory_pb2.Content:
    body = form["purpose"] if form["purpose"].strip() else form["name"]
    return memory_pb2.Content(
        kind="secret", title=form["name"], body=body, spec=Spec(reference=form["reference"] or " ")
    )


def _without_values(visit: Visit, form: Fields, error: CairnError) -> Fields:
    """Unlike other forms, this one does not show again what may be a secret's value."""
    dropped = {"reference"}
    with suppress(InvalidArgument):
        parse_reference(form["reference"].strip())
        dropped = set()
    if isinstance(error, SecretDetected):
        dropped.add(error.details.get("field", ""))
    for fields in (form, visit.posted):
        fields.update(dict.fromkeys(dropped & fields.keys(), ""))
    return form


async def _form_page(visit: Visit, form: Fields, error: CairnError | None = None, memory_id: str = "") -> Response:
    if error:
        form = _without_values(visit, form, error)
        error = type(error)(error.message.replace("`spec.reference`", "`reference`"), **error.details)
    scopes = writable(await list_scopes(visit))
    return visit.page("secrets/form.html", memory_id=memory_id, scopes=scopes, stores=STORES, form=form, error=error)


@router.get("/secrets/new")
async def new(visit: Visitor, asked: Asked) -> Response:
    is_open = asked["scope"] in writable(await list_scopes(visit))
    return await _form_page(visit, Fields(scope=asked["scope"] if is_open else PERSONAL))


@router.post("/secrets/new")
async def create(visit: Visitor, form: Posted) -> Response:
    async def change() -> Response:
        request = memory_pb2.CreateMemoryRequest(
            scope=form["scope"], content=_content(form), request_review=True, request_id=form.sending_key
        )
        made = await visit.call(visit.services.memory.CreateMemory, request)
        return see(f"/memories/{made.memory.id}", done="saved")

    return await submit(change, lambda error: _form_page(visit, form, error), **_LABELS)


async def _secret(visit: Visit, memory_id: str, revision: int = 0) -> Memory:
    if (memory := await get_memory(visit, memory_id, revision)).kind != "secret":
        raise NotFound("That memory is not a secret.")
    return memory


@router.get("/secrets/{memory_id}/edit")
async def edit(visit: Visitor, memory_id: str, asked: Asked) -> Response:
    await get_to_change(visit, memory_id)
    served = await _secret(visit, memory_id)
    state = {"base_revision": served.pending_revision or served.revision, "expected_revision": served.latest_revision}
    if elsewhere := at_own_address(visit.request, **state):
        return elsewhere
    base = await _secret(visit, memory_id, asked.number("base_revision", state["base_revision"]))
    expected = asked.number("expected_revision", served.latest_revision)
    form = Fields(name=base.title, purpose=base.body, reference=base.spec.reference, expected_revision=str(expected))
    return await _form_page(visit, form, memory_id=served.id)


@router.post("/secrets/{memory_id}/edit")
async def update(visit: Visitor, memory_id: str, form: Posted) -> Response:
    served = await _secret(visit, memory_id)

    async def change() -> Response:
        expected = form.number("expected_revision")
        request = memory_pb2.UpdateMemoryRequest(
            id=served.id, expected_revision=expected, content=_content(form), request_review=True
        )
        saved = (await visit.call(visit.services.memory.UpdateMemory, request)).memory
        done = "saved" if saved.revision > expected else "unchanged"
        return see(f"/memories/{saved.id}", revision=saved.revision, done=done)

    async def redraw(error: CairnError) -> Response:
        if isinstance(error, Conflict):
            form["expected_revision"] = str(error.details["current_revision"])
            error = Conflict(
                "It was edited meanwhile, so yours is not saved. Read its history, then save to replace that."
            )
        return await _form_page(visit, form, error, served.id)

    return await submit(change, redraw, **_LABELS)
