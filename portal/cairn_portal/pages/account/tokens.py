"""One's own tokens, or with `agent` those of a team-owned agent."""

from fastapi import APIRouter, Response

from cairn_api.v1 import identity_pb2 as pb
from cairn_core.errors import CairnError, Forbidden, NotFound
from cairn_portal.forms import REFUSALS, Asked, Fields, Posted, blaming, see, submit
from cairn_portal.paging import page_of
from cairn_portal.resubmission import require_own_doing
from cairn_portal.scope_tree import list_scopes
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_PAGE_ROWS = 20
_ENDS = ("revoked", "expired")


async def _tokens_page(visit: Visit, agent: str, form: Fields, error: CairnError | None = None) -> Response:
    try:
        held = await visit.call(
            visit.services.identity.ListCredentials, pb.ListCredentialsRequest(name=agent, include_ended=True)
        )
    except Forbidden:
        raise NotFound("No such agent.") from None
    newest_first = [credential for credential in reversed(held.credentials) if credential.channel == "token"]
    return visit.page(
        "account/tokens.html",
        agent=agent,
        page=page_of(visit, sorted(newest_first, key=lambda token: token.state in _ENDS), _PAGE_ROWS),
        ends=_ENDS,
        scopes=[scope.path for scope in await list_scopes(visit, include_managed=True) if not scope.is_home],
        form=form,
        error=error,
    )


@router.get("/tokens")
async def tokens(visit: Visitor, asked: Asked) -> Response:
    return await _tokens_page(visit, asked["agent"], Fields())


@router.post("/tokens")
async def create(visit: Visitor, form: Posted) -> Response:
    request = pb.CreateTokenRequest(
        name=form["agent"],
        client=form["name"],
        read_only=bool(form["read_only"]),
        held_to=form["held_to"],
        coordinator=bool(form["coordinator"]),
        expires=form["expires"],
        request_id=form.sending_key,
    )
    try:
        made = await visit.call(visit.services.identity.CreateToken, request)
    except REFUSALS as refusal:
        return await _tokens_page(visit, form["agent"], form, blaming(refusal, "held_to", client="name"))
    return visit.page(
        "account/token_made.html",
        token=made.token,
        is_capped=made.is_capped,
        agent=form["agent"],
        mcp_url=f"{visit.settings.public_url}/mcp",
    )


@router.post("/tokens/{credential_id}/revoke")
async def revoke(visit: Visitor, credential_id: str, form: Posted) -> Response:
    async def change() -> Response:
        ended = await visit.call(visit.services.identity.RevokeCredential, pb.RevokeCredentialRequest(id=credential_id))
        if ended.was_revoked:
            holder = form["agent"] or visit.caller.name
            await require_own_doing(visit, "token.revoked", holder, "revoked it", credential=credential_id)
        return see("/tokens", agent=form["agent"], offset=form.number("offset", 0), done="revoked")

    return await submit(change, lambda error: _tokens_page(visit, form["agent"], Fields(), error))
