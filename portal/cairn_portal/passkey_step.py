"""The step that asks for a passkey, for every form alike.

PostgreSQL refuses a change that needs one, and says which acts it is made of. The step gathers a request's refusals,
shows those acts in place of the form's answer, has one signature made for them all, and sends the form again.
"""

from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from fastapi import Request, Response

from cairn_api.v1 import identity_pb2 as pb
from cairn_api.v1 import memory_pb2
from cairn_core.errors import CairnError, InvalidState
from cairn_core.passkeys import is_address, passkey_origin
from cairn_core.proofs import cookie_proof
from cairn_portal.forms import own_address, read_form
from cairn_portal.visitor import Visit, sign_in_cookie
from cairn_runtime.rpc import call

_ANSWER = "passkey_signature"
_SHOWN_ACTS = 20


@dataclass
class Unsigned(Exception):
    refusals: list[dict[str, Any]]
    failure: CairnError | None  # of a signature that the form came with


def obstacle(request: Request) -> str:
    """Why passkeys cannot work in this browser's address, if they cannot."""
    try:
        origin = passkey_origin(request.app.state.settings.portal_url)
    except InvalidState as error:
        return error.message
    if origin.startswith("http://") and is_address(request.url.hostname or ""):
        return (
            f"Passkeys cannot work at an IP address. Open this portal, and its sign-in links, at {origin}. "
            f"`cairn up --portal-url {origin}` makes every link lead there."
        )
    return ""


async def _redeem_signature(request: Request, answer: str) -> CairnError | None:
    """A failure is no reason to stop: on a reload the signature is spent, and the change is made already."""
    try:
        signing = pb.FinishSigningRequest(answer=answer)
        await call(request.app.state.services.identity.FinishSigning, signing, cookie_proof(sign_in_cookie(request)))
    except CairnError as failure:
        return failure
    return None


async def around_every_route(request: Request) -> AsyncIterator[None]:
    answer = (await read_form(request))[_ANSWER] if request.method == "POST" else ""
    failure = await _redeem_signature(request, answer) if answer else None
    try:
        yield
    finally:
        visit: Visit | None = getattr(request.state, "visit", None)
        if visit and (refusals := [e.details for e in visit.refusals if e.details.get("needs") == "passkey"]):
            raise Unsigned(refusals, failure)


async def _with_title(visit: Visit, act: dict[str, Any]) -> dict[str, Any]:
    """Adds the memory's title, if the visitor can read it. The revision may not have been saved yet."""
    for revision in (act["revision"], 0) if "memory_id" in act else ():
        with suppress(CairnError):
            asked = memory_pb2.GetMemoryRequest(id=act["memory_id"], revision=revision)
            memory = (await visit.call(visit.services.memory.GetMemory, asked)).memory
            return act | {"title": memory.title, "scope": memory.scope, "is_saved": bool(revision)}
    return act


async def page(request: Request, unsigned: Exception) -> Response:
    assert isinstance(unsigned, Unsigned)
    visit: Visit = request.state.visit
    refusals = {refusal["digest"]: refusal for refusal in unsigned.refusals}
    options, problem = "", obstacle(request)
    if not problem:
        try:
            asked = pb.StartSigningRequest(digests=list(refusals))
            options = (await visit.call(visit.services.identity.StartSigning, asked)).options
        except CairnError as error:
            problem = error.message
    if not problem and visit.posted[_ANSWER]:
        changed = "What this form would do has changed since you signed, so read it again."
        problem = unsigned.failure.message if unsigned.failure else changed
    shown = [act for refusal in refusals.values() for act in refusal["acts"]][:_SHOWN_ACTS]
    return visit.page(
        "passkeys/step.html",
        403,
        acts=[await _with_title(visit, act) for act in shown],
        more=sum(refusal["count"] for refusal in refusals.values()) - len(shown),
        action=own_address(request),
        fields=[(name, value) for name, value in visit.posted.sent if name != _ANSWER],
        options=options,
        problem=problem,
    )
