"""Signing in, by a one-time link or through the provider, and out."""

import re
from contextlib import suppress
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from cairn_api.v1 import identity_pb2, oauth_pb2
from cairn_core.errors import CairnError, Unauthenticated
from cairn_core.proofs import cookie_proof
from cairn_portal.forms import read_form
from cairn_portal.passkey_step import obstacle
from cairn_portal.rendering import render
from cairn_portal.settings import Settings
from cairn_portal.visitor import Visitor, sign_in_cookie
from cairn_runtime.rpc import call

router = APIRouter()

# The suffixes of the cookies that carry a sign-in across the provider, or across a link opened in another tab.
_RETURN, _ATTEMPT = "-return", "-attempt"
_SIGN_IN_TIMEOUT_S = 1800
_MAX_COOKIE_CHARS = 4000
_OWN_PAGE = re.compile(r"/(?![/\\]|oidc/|sign-in/)[!-~]*")


def _set_cookie(response: Response, settings: Settings, name: str, value: str, max_age_s: int) -> None:
    response.set_cookie(name, value, max_age_s, secure=settings.is_https, httponly=True)


async def _is_signed_in(request: Request) -> bool:
    if cookie := sign_in_cookie(request):
        with suppress(CairnError):
            asked = identity_pb2.AuthenticateRequest()
            return bool(await call(request.app.state.services.identity.Authenticate, asked, cookie_proof(cookie)))
    return False


def _remember(response: Response, settings: Settings, page: str) -> None:
    if _OWN_PAGE.fullmatch(page) and len(encoded := quote(page, safe="")) < _MAX_COOKIE_CHARS:
        _set_cookie(response, settings, settings.cookie_name + _RETURN, encoded, _SIGN_IN_TIMEOUT_S)


def signed_in_redirect(request: Request, cookie: str, max_age_s: int) -> Response:
    """To the page that was first asked for."""
    settings: Settings = request.app.state.settings
    page = unquote(request.cookies.get(settings.cookie_name + _RETURN, ""))
    response = RedirectResponse(page if _OWN_PAGE.fullmatch(page) else "/", 303)
    _set_cookie(response, settings, settings.cookie_name, cookie, max_age_s)
    for name in (settings.cookie_name + _RETURN, settings.cookie_name + _ATTEMPT):
        if name in request.cookies:
            _set_cookie(response, settings, name, "", 0)
    return response


async def signed_out_page(request: Request, error: Unauthenticated) -> HTMLResponse:
    provider = ""
    with suppress(CairnError):
        provider = (await call(request.app.state.services.oauth.GetProvider, oauth_pb2.GetProviderRequest())).name
    is_failed_sign_in = request.url.path.startswith(("/oidc/", "/sign-in/"))
    page = ""
    if request.method == "GET" and not is_failed_sign_in:
        page = f"{request.url.path}?{request.url.query}".removesuffix("?")
    problem = error.message if is_failed_sign_in else ""
    is_signed_in = is_failed_sign_in and await _is_signed_in(request)
    response = render(
        "account/signed_out.html",
        401,
        problem=problem,
        provider=provider,
        page=page,
        is_signed_in=is_signed_in,
        passkey_obstacle=obstacle(request),
    )
    _remember(response, request.app.state.settings, page)
    return response


@router.get("/sign-in/{secret}")
async def offer_sign_in(request: Request, secret: str) -> Response:
    """Uses nothing up, because chat programs and mail scanners open links."""
    asked = identity_pb2.GetLinkHolderRequest(link_secret=secret)
    holder = await call(request.app.state.services.identity.GetLinkHolder, asked)
    return render("account/sign_in.html", secret=secret, holder=holder)


@router.post("/sign-in/{secret}")
async def sign_in(request: Request, secret: str) -> Response:
    presented = identity_pb2.SignInRequest(link_secret=secret, request_id=(await read_form(request)).sending_key)
    reply = await call(request.app.state.services.identity.SignIn, presented)
    return signed_in_redirect(request, reply.cookie, reply.max_age_s)


@router.get("/oidc/start")
async def start_provider_sign_in(request: Request, page: str = "") -> Response:
    reply = await call(request.app.state.services.oauth.StartProviderSignIn, oauth_pb2.StartProviderSignInRequest())
    response = RedirectResponse(reply.url, 303)
    settings: Settings = request.app.state.settings
    _set_cookie(response, settings, settings.cookie_name + _ATTEMPT, reply.attempt, _SIGN_IN_TIMEOUT_S)
    _remember(response, settings, page)
    return response


@router.get("/oidc/callback")
async def finish_provider_sign_in(request: Request) -> Response:
    attempt = request.cookies.get(request.app.state.settings.cookie_name + _ATTEMPT, "")
    answer = oauth_pb2.FinishProviderSignInRequest(attempt=attempt, query=request.url.query)
    reply = await call(request.app.state.services.oauth.FinishProviderSignIn, answer)
    return signed_in_redirect(request, reply.cookie, reply.max_age_s)


@router.post("/sign-out")
async def sign_out(visit: Visitor) -> Response:
    await visit.call(visit.services.identity.SignOut, identity_pb2.SignOutRequest())
    response = RedirectResponse("/", 303)
    _set_cookie(response, visit.settings, visit.settings.cookie_name, "", 0)
    return response
