"""People and team-owned agents."""

from contextlib import suppress

from fastapi import APIRouter, Response

from cairn_api.v1 import identity_pb2 as pb
from cairn_core.errors import CairnError, Forbidden, InvalidArgument, NotFound
from cairn_portal.forms import REFUSALS, Fields, Posted, see
from cairn_portal.paging import page_of
from cairn_portal.resubmission import require_own_doing
from cairn_portal.scope_tree import list_scopes
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()

_PAGE_ROWS = 100


async def _principals(visit: Visit) -> pb.ListPrincipalsResponse:
    """Empty for someone who manages no scope."""
    with suppress(Forbidden):
        return await visit.call(visit.services.identity.ListPrincipals, pb.ListPrincipalsRequest())
    return pb.ListPrincipalsResponse()


async def _people_page(visit: Visit, form: Fields, error: CairnError | None = None) -> Response:
    listed = await _principals(visit)
    page = page_of(visit, listed.principals, _PAGE_ROWS)
    return visit.page("admin/people.html", page=page, by_mail=listed.mails_invitations, form=form, error=error)


@router.get("/people")
async def people(visit: Visitor) -> Response:
    return await _people_page(visit, Fields())


def _invited_page(visit: Visit, name: str, secret: str, is_again: bool = False) -> Response:
    link = secret and f"{visit.settings.portal_url}/sign-in/{secret}"
    return visit.page("admin/invited.html", name=name, link=link, is_again=is_again)


@router.post("/people")
async def invite(visit: Visitor, form: Posted) -> Response:
    request = pb.InviteUserRequest(name=form["name"], email=form["email"], request_id=form.sending_key)
    try:
        secret = (await visit.call(visit.services.identity.InviteUser, request)).link_secret
    except REFUSALS as refusal:
        return await _people_page(visit, form, refusal)
    return _invited_page(visit, form["name"], secret)


async def _person_page(visit: Visit, name: str, form: Fields, error: CairnError | None = None) -> Response:
    principal = next((principal for principal in (await _principals(visit)).principals if principal.name == name), None)
    if principal is None:
        raise NotFound("No such person or agent.")
    managed = {scope.path for scope in await list_scopes(visit, include_managed=True) if scope.is_managed}
    grants = await visit.call(visit.services.identity.ListGrants, pb.ListGrantsRequest(name=name))
    can_manage = not principal.is_disabled and (visit.caller.is_admin or principal.team in managed)
    ending = pb.ListEndingTokensResponse()
    if can_manage:
        ending = await visit.call(visit.services.identity.ListEndingTokens, pb.ListEndingTokensRequest(name=name))
    return visit.page(
        "admin/person.html",
        principal=principal,
        grants=grants.grants,
        can_manage=can_manage,
        tokens=ending.tokens,
        form=form,
        error=error,
    )


@router.get("/people/{name}")
async def person(visit: Visitor, name: str) -> Response:
    return await _person_page(visit, name, Fields())


@router.post("/people/{name}/invite")
async def reinvite(visit: Visitor, name: str, form: Posted) -> Response:
    request = pb.ReinviteUserRequest(name=name, request_id=form.sending_key)
    try:
        secret = (await visit.call(visit.services.identity.ReinviteUser, request)).link_secret
    except REFUSALS as refusal:
        return await _person_page(visit, name, form, refusal)
    return _invited_page(visit, name, secret, is_again=True)


@router.post("/people/{name}/disable")
async def disable(visit: Visitor, name: str, form: Posted) -> Response:
    try:
        if form["confirmation"].strip() != name:
            raise InvalidArgument("Nobody was disabled: type the name exactly.", field="confirmation")
        before = await visit.call(visit.services.identity.DisablePrincipal, pb.DisablePrincipalRequest(name=name))
        if before.was_disabled:
            await require_own_doing(visit, f"{before.kind}.disabled", name, "disabled them")
    except REFUSALS as refusal:
        return await _person_page(visit, name, form, refusal)
    return see("/people", done="disabled")
