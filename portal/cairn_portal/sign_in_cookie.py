"""The cookie of a sign-in.

A browser shares a host's cookies between its ports, so each portal has a name of its own. Version 1 knows only the
plain name, which is still read, and is set too unless another portal holds it.
"""

from urllib.parse import urlsplit

from fastapi import Request, Response

from cairn_api.v1 import identity_pb2
from cairn_core.errors import CairnError
from cairn_core.proofs import cookie_proof
from cairn_portal.settings import Settings
from cairn_runtime.rpc import call


def own_cookie_name(settings: Settings) -> str:
    port = urlsplit(settings.portal_url).port
    return f"{settings.cookie_name}-{port}" if port else settings.cookie_name


def set_cookie(response: Response, settings: Settings, name: str, value: str, max_age_s: int) -> None:
    response.set_cookie(name, value, max_age_s, secure=settings.is_https, httponly=True)


def sign_in_cookie(request: Request) -> str:
    settings: Settings = request.app.state.settings
    return request.cookies.get(own_cookie_name(settings)) or request.cookies.get(settings.cookie_name, "")


async def is_live(request: Request, cookie: str) -> bool:
    try:
        identity = request.app.state.services.identity
        return bool(
            cookie and await call(identity.Authenticate, identity_pb2.AuthenticateRequest(), cookie_proof(cookie))
        )
    except CairnError:
        return False


async def keep_sign_in(request: Request, response: Response, cookie: str, max_age_s: int) -> None:
    settings: Settings = request.app.state.settings
    names, plain = {own_cookie_name(settings)}, request.cookies.get(settings.cookie_name, "")
    if plain in ("", request.cookies.get(own_cookie_name(settings))) or await is_live(request, plain):
        names.add(settings.cookie_name)
    for name in names:
        set_cookie(response, settings, name, cookie, max_age_s)


def forget_sign_in(request: Request, response: Response) -> None:
    settings: Settings = request.app.state.settings
    for name in {own_cookie_name(settings), settings.cookie_name}:
        if request.cookies.get(name) == sign_in_cookie(request):
            set_cookie(response, settings, name, "", 0)
