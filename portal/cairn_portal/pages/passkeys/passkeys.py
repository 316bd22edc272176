"""Adding, confirming and removing passkeys, the organization's rule, and signing in with one."""

from collections.abc import Awaitable

from fastapi import APIRouter, Request, Response

from cairn_api.v1 import identity_pb2 as pb
from cairn_core.errors import InvalidState, NotFound, require_one_of
from cairn_portal.forms import Fields, Posted, see, submit
from cairn_portal.pages.account.connections import connections_page
from cairn_portal.pages.account.sign_in import signed_in_redirect
from cairn_portal.passkey_step import obstacle
from cairn_portal.rendering import render
from cairn_portal.resubmission import require_own_doing
from cairn_portal.visitor import Visit, Visitor
from cairn_runtime.rpc import call

router = APIRouter()


async def _outcome(visit: Visit, form: Fields, making: Awaitable[object], done: str) -> Response:
    async def change() -> Response:
        await making
        return see("/connections", done=done)

    return await submit(change, lambda error: connections_page(visit, form, error), client="name")


@router.post("/passkeys/new")
async def start_adding(request: Request, visit: Visitor, form: Posted) -> Response:
    async def ask() -> Response:
        if why := obstacle(request):
            raise InvalidState(why)
        asked = await visit.call(visit.services.identity.StartPasskey, pb.StartPasskeyRequest(name=form["name"]))
        return visit.page("passkeys/new.html", options=asked.options, name=form["name"])

    return await submit(ask, lambda error: connections_page(visit, form, error), client="name")


@router.post("/passkeys")
async def add(visit: Visitor, form: Posted) -> Response:
    made = pb.AddPasskeyRequest(name=form["name"], answer=form["passkey_made"])
    return await _outcome(visit, form, visit.call(visit.services.identity.AddPasskey, made), "passkey-added")


@router.post("/passkeys/{passkey_id}/remove")
async def remove(visit: Visitor, passkey_id: str, form: Posted) -> Response:
    async def removing() -> None:
        try:
            await visit.call(visit.services.identity.RemovePasskey, pb.RemovePasskeyRequest(id=passkey_id))
        except NotFound as gone:
            await require_own_doing(visit, "passkey.removed", "", "removed it", otherwise=gone, passkey=passkey_id)

    return await _outcome(visit, form, removing(), "passkey-removed")


@router.post("/passkeys/{passkey_id}/confirm")
async def confirm(visit: Visitor, passkey_id: str, form: Posted) -> Response:
    confirming = visit.call(visit.services.identity.ConfirmPasskey, pb.ConfirmPasskeyRequest(id=passkey_id))
    return await _outcome(visit, form, confirming, "passkey-confirmed")


@router.post("/passkeys/rule")
async def set_rule(visit: Visitor, form: Posted) -> Response:
    rule = pb.SetPasskeyRuleRequest(is_required=require_one_of("decision", form["decision"], ("on", "off")) == "on")
    return await _outcome(visit, form, visit.call(visit.services.identity.SetPasskeyRule, rule), "rule")


@router.post("/sign-in/passkey/start")
async def start_sign_in(request: Request) -> Response:
    asked = await call(request.app.state.services.identity.StartPasskeySignIn, pb.StartPasskeySignInRequest())
    return render("passkeys/sign_in.html", options=asked.options)


@router.post("/sign-in/passkey/finish")
async def finish_sign_in(request: Request, form: Posted) -> Response:
    answer = pb.FinishPasskeySignInRequest(answer=form["passkey_answer"])
    reply = await call(request.app.state.services.identity.FinishPasskeySignIn, answer)
    return signed_in_redirect(request, reply.cookie, reply.max_age_s)
