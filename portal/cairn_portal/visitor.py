"""A signed-in browser's request. A route that takes a Visitor is checked for its cookie and CSRF token."""

import hmac
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

import grpc
from fastapi import Depends, Request
from fastapi.responses import HTMLResponse
from markupsafe import escape

from cairn_api.v1 import identity_pb2
from cairn_core.errors import CairnError, Forbidden, no_live_credential
from cairn_core.proofs import Proof, cookie_proof
from cairn_portal.forms import Fields, read_form
from cairn_portal.rendering import render
from cairn_portal.settings import Settings
from cairn_runtime import rpc
from cairn_runtime.backends import Services


class FromAnotherSignIn(Forbidden):
    """A form whose CSRF token is not this cookie's."""


@dataclass(frozen=True)
class Visit:
    services: Services
    settings: Settings
    proof: Proof
    caller: identity_pb2.Caller
    csrf_token: str
    path: str = ""
    done: str = ""  # names the notice for what the last form did
    posted: Fields = field(default_factory=Fields)
    refusals: list[Forbidden] = field(default_factory=list)  # of its calls, for the passkey step
    request: Request = field(default_factory=lambda: Request({"type": "http", "headers": [], "query_string": b""}))

    async def call(
        self, method: "grpc.aio.UnaryUnaryMultiCallable[rpc.Request, rpc.Response]", request: rpc.Request
    ) -> rpc.Response:
        try:
            return await rpc.call(method, request, self.proof)
        except Forbidden as refusal:
            self.refusals.append(refusal)
            raise

    def page(self, template: str, status: int = 0, **values: Any) -> HTMLResponse:
        """After a refusal, it also shows each typed text that the page has no field for."""
        values |= {"caller": self.caller, "csrf_token": self.csrf_token, "path": self.path, "done": self.done}
        values["is_answer"] = self.request.scope.get("method") == "POST"
        page = render(template, status, **values)
        typed = self.posted.typed() if page.status_code >= 400 else {}
        unplaced = {name: text for name, text in typed.items() if f' name="{escape(name)}"'.encode() not in page.body}
        return render(template, status, unplaced=unplaced, **values) if unplaced else page


def sign_in_cookie(request: Request) -> str:
    return request.cookies.get(request.app.state.settings.cookie_name, "")


async def _authenticated(request: Request, cookie: str, csrf_token: str, posted: Fields) -> Visit:
    services: Services = request.app.state.services
    proof, done = cookie_proof(cookie), request.query_params.get("done", "")
    reply = await rpc.call(services.identity.Authenticate, identity_pb2.AuthenticateRequest(), proof)
    visit = request.state.visit = Visit(
        services,
        request.app.state.settings,
        proof,
        reply.caller,
        csrf_token,
        request.url.path,
        done,
        posted,
        [],
        request,
    )
    return visit


async def _signed_in(request: Request) -> Visit:
    """Leaves the posted form and the visit in the request's state, for the error page."""
    posted = request.state.posted = await read_form(request) if request.method == "POST" else Fields()
    if not (cookie := sign_in_cookie(request)):
        raise no_live_credential()
    csrf_token = hmac.new(cookie.encode(), b"csrf", "sha256").hexdigest()
    if request.method == "POST" and not hmac.compare_digest(posted["csrf_token"].encode(), csrf_token.encode()):
        with suppress(CairnError):
            await _authenticated(request, cookie, csrf_token, posted)
        raise FromAnotherSignIn("This form is from another sign-in, so nothing was done.")
    return await _authenticated(request, cookie, csrf_token, posted)


Visitor = Annotated[Visit, Depends(_signed_in)]
