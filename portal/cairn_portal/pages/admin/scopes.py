"""The scope tree, and managing a scope. No part of a path starts with a dash, so `/-/` sets an action apart."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress
from hashlib import sha256

from fastapi import APIRouter, Response

from cairn_api.v1 import identity_pb2 as pb
from cairn_api.v1.types_pb2 import Scope
from cairn_core.errors import CairnError, Conflict, Forbidden, InvalidArgument, InvalidDestination, NotFound
from cairn_core.scopes import lineage, scope_path, unknown_scope
from cairn_portal.forms import REFUSALS, Fields, Posted, blaming, own_address, see
from cairn_portal.resubmission import require_own_doing
from cairn_portal.scope_tree import as_tree, list_scopes
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()


async def _find(visit: Visit, typed_path: str) -> Scope | None:
    path = scope_path(typed_path)
    return next((scope for scope in await list_scopes(visit, include_managed=True) if scope.path == path), None)


def _digest(description: str) -> str:
    return sha256(description.encode()).hexdigest()


async def _tree_page(visit: Visit, form: Fields, error: CairnError | None = None) -> Response:
    scopes = await list_scopes(visit, include_managed=True)
    managed = [scope.path for scope in scopes if scope.is_managed]
    return visit.page("admin/scopes.html", tree=as_tree(scopes), managed=managed, form=form, error=error)


@router.get("/scopes")
async def tree(visit: Visitor) -> Response:
    return await _tree_page(visit, Fields())


@router.post("/scopes")
async def create(visit: Visitor, form: Posted) -> Response:
    try:
        if not form["name"].strip("/ "):
            raise InvalidArgument("`name` is required.", field="name")
        request = pb.CreateScopeRequest(path=f"{form['parent']}/{form['name']}", description=form["description"])
        made = await visit.call(visit.services.identity.CreateScope, request)
        if not made.created:
            taken = InvalidArgument(f"{made.path} exists already. Choose another `name`.", field="name")
            found = await _find(visit, made.path)
            if found and found.description != form["description"].strip():
                raise taken
            await require_own_doing(visit, "scope.created", made.path, "created it", otherwise=taken)
    except REFUSALS as refusal:
        return await _tree_page(visit, form, blaming(refusal, "parent", path="name"))
    if await _find(visit, made.path):
        return see(f"/scopes/{made.path}", done="created")
    return see("/scopes", done="created-unseen")


async def _scope_page(visit: Visit, path: str, form: Fields, error: CairnError | None = None) -> Response:
    if not (scope := await _find(visit, path)):
        raise unknown_scope(path)
    grants, principals = pb.ListAccessResponse(), pb.ListPrincipalsResponse()
    if scope.is_managed:
        grants, principals = await asyncio.gather(
            visit.call(visit.services.identity.ListAccess, pb.ListAccessRequest(path=scope.path)),
            visit.call(visit.services.identity.ListPrincipals, pb.ListPrincipalsRequest()),
        )
    return visit.page(
        "admin/scope.html",
        scope=scope,
        drawn_from=_digest(scope.description),
        lineage=lineage(scope.path),
        grants=grants.grants,
        principals=[principal for principal in principals.principals if not principal.is_disabled],
        form=form,
        error=error,
    )


@router.get("/scopes/{path:path}")
async def scope(visit: Visitor, path: str) -> Response:
    return await _scope_page(visit, path.partition("/-/")[0], Fields())


async def _outcome(visit: Visit, path: str, form: Fields, change: Awaitable[object], **renamed: str) -> Response:
    try:
        await change
    except NotFound as unknown:
        return await _scope_page(visit, path, form, InvalidArgument(unknown.message, field="name"))
    except REFUSALS as refusal:
        return await _scope_page(visit, path, form, blaming(refusal, **renamed))
    scope = await _find(visit, path)  # the change may have ended the visitor's own access
    return see(f"/scopes/{scope.path}" if scope else "/scopes", done="saved")


async def _tokens_warning(
    visit: Visit, path: str, name: str, role: str = "", cascades: bool = False
) -> Response | None:
    """A page that lists the tokens that this change would end. None if there are none, or all were confirmed."""
    form, asked = visit.posted, pb.ListEndingTokensRequest(name=name, path=path, role=role, cascades=cascades)
    with suppress(Forbidden, InvalidArgument, InvalidDestination, NotFound):  # the change itself is refused alike
        tokens = (await visit.call(visit.services.identity.ListEndingTokens, asked)).tokens
        if {token.id for token in tokens} - set(form["go_on"].split()):
            return visit.page(
                "admin/ending_tokens.html",
                409,
                tokens=tokens,
                maker=tokens[0].maker,
                scope=scope_path(path),
                role=role,
                action=own_address(visit.request),
                fields=[(field, value) for field, value in form.sent if field != "go_on"],
            )
    return None


@router.post("/scopes/{path:path}/-/describe")
async def describe(visit: Visitor, path: str, form: Posted) -> Response:
    """Confirming sends back the text that was shown, so that no other text can be confirmed."""

    async def change() -> None:
        found = await _find(visit, path)
        stored = found.description if found else ""
        if form["drawn_from"] not in ("", _digest(stored)) and stored != form["description"].strip():
            raise Conflict("The description changed after you opened this page, so yours is not saved yet.")
        request = pb.DescribeScopeRequest(path=path, description=form["description"])
        await visit.call(visit.services.identity.DescribeScope, request)

    return await _outcome(visit, path, form, change())


@router.post("/scopes/{path:path}/-/grant")
async def give_grant(visit: Visitor, path: str, form: Posted) -> Response:
    """Leaving the cascade box unticked keeps a cascade that the person has. Only `narrow` removes one."""
    if warning := await _tokens_warning(visit, path, form["name"], form["role"], cascades=True):
        return warning
    request = pb.GiveGrantRequest(
        path=path, name=form["name"], role=form["role"], cascades=bool(form["cascades"]), keep_cascade=True
    )
    return await _outcome(visit, path, form, visit.call(visit.services.identity.GiveGrant, request))


@router.post("/scopes/{path:path}/-/narrow")
async def narrow_grant(visit: Visitor, path: str, form: Posted) -> Response:
    if warning := await _tokens_warning(visit, path, form["member"], form["drawn_from"]):
        return warning
    request = pb.GiveGrantRequest(
        path=path, name=form["member"], role=form["drawn_from"], expected_role=form["drawn_from"]
    )
    return await _outcome(visit, path, form, visit.call(visit.services.identity.GiveGrant, request))


@router.post("/scopes/{path:path}/-/revoke")
async def revoke_grant(visit: Visitor, path: str, form: Posted) -> Response:
    async def change() -> None:
        request = pb.RevokeGrantRequest(path=path, name=form["member"])
        if not (await visit.call(visit.services.identity.RevokeGrant, request)).revoked:
            await require_own_doing(visit, "grant.revoked", form["member"], "revoked it", scope_path(path))

    return await _tokens_warning(visit, path, form["member"]) or await _outcome(visit, path, form, change())


@router.post("/scopes/{path:path}/-/agents")
async def create_agent(visit: Visitor, path: str, form: Posted) -> Response:
    async def change() -> None:
        try:
            await visit.call(visit.services.identity.CreateAgent, pb.CreateAgentRequest(team=path, name=form["agent"]))
        except InvalidArgument as refusal:
            if not (name := form["agent"].strip().lower()):
                raise
            await require_own_doing(visit, "agent.created", name, "added it", scope_path(path), refusal)

    return await _outcome(visit, path, form, change(), name="agent")


@router.post("/scopes/{path:path}/-/delete")
async def delete(visit: Visitor, path: str, form: Posted) -> Response:
    try:
        if form["confirmation"].strip() != (path := scope_path(path)):
            raise InvalidArgument(f"Nothing was deleted: type {path} exactly.", field="confirmation")
        await visit.call(visit.services.identity.DeleteScope, pb.DeleteScopeRequest(path=path))
    except InvalidDestination as unknown:
        await require_own_doing(visit, "scope.deleted", path, "deleted it", otherwise=unknown)
    except REFUSALS as refusal:
        return await _scope_page(visit, path, form, refusal)
    return see("/scopes", done="deleted")
