"""A person's passkeys, the clients that they have allowed, and the browsers in which they are signed in."""

from fastapi import APIRouter, Response

from cairn_api.v1 import identity_pb2 as pb
from cairn_core.errors import CairnError, NotFound, require_one_of
from cairn_portal.forms import Fields, Posted, see, submit
from cairn_portal.passkey_step import obstacle
from cairn_portal.visitor import Visit, Visitor

router = APIRouter()


async def connections_page(visit: Visit, form: Fields, error: CairnError | None = None) -> Response:
    held = await visit.call(visit.services.identity.ListCredentials, pb.ListCredentialsRequest())
    passkeys = await visit.call(visit.services.identity.ListPasskeys, pb.ListPasskeysRequest())
    suspended = await visit.call(visit.services.identity.ListSuspended, pb.ListSuspendedRequest())
    return visit.page(
        "account/connections.html",
        credentials=held.credentials,
        passkeys=passkeys,
        suspended=suspended.items,
        obstacle=obstacle(visit.request),
        mcp_url=f"{visit.settings.public_url}/mcp",
        form=form,
        error=error,
    )


@router.get("/connections")
async def connections(visit: Visitor) -> Response:
    return await connections_page(visit, Fields())


@router.post("/connections/{credential_id}/revoke")
async def revoke(visit: Visitor, credential_id: str) -> Response:
    async def change() -> Response:
        try:
            ended = await visit.call(
                visit.services.identity.RevokeCredential, pb.RevokeCredentialRequest(id=credential_id)
            )
        except NotFound:  # a connection leaves no row behind
            raise NotFound("You have no such connection. It may have been ended already.") from None
        return see("/connections", done="gone" if ended.was_revoked else "revoked")

    return await submit(change, lambda error: connections_page(visit, Fields(), error))


@router.post("/connections/{item_id}/settle")
async def settle(visit: Visitor, item_id: str, form: Posted) -> Response:
    async def change() -> Response:
        is_theirs = require_one_of("decision", form["decision"], ("mine", "end")) == "mine"
        answer = pb.SettleSuspendedRequest(id=item_id, is_theirs=is_theirs)
        await visit.call(visit.services.identity.SettleSuspended, answer)
        return see("/connections", done="confirmed" if is_theirs else "revoked")

    return await submit(change, lambda error: connections_page(visit, Fields(), error))


@router.post("/connections/notes")
async def confirm_notes(visit: Visitor, form: Posted) -> Response:
    async def change() -> Response:
        waiting = await visit.call(visit.services.identity.ListSuspended, pb.ListSuspendedRequest())
        shown = set(form["shown"].split())
        for note in (item for item in waiting.items if item.kind == "note" and item.id in shown):
            await visit.call(
                visit.services.identity.SettleSuspended, pb.SettleSuspendedRequest(id=note.id, is_theirs=True)
            )
        return see("/connections", done="confirmed")

    return await submit(change, lambda error: connections_page(visit, Fields(), error))
