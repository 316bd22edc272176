"""What holds for every request and response, whichever page it is for."""

from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cairn_portal.settings import Settings

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._host = urlsplit(settings.portal_url).netloc
        name, colon, port = self._host.partition(":")
        self._aliases = [f"{address}{colon}{port}" for address in ("127.0.0.1", "[::1]") if name == "localhost"]

    def _to_localhost(self, scope: Scope) -> RedirectResponse | None:
        """Passkeys cannot work at an IP address, and a browser keeps a sign-in for one host."""
        request = HTTPConnection(scope)
        if request.headers.get("host") not in self._aliases or scope["path"] in ("/healthz", "/readyz"):
            return None
        if not scope["raw_path"].startswith(b"/"):  # joined to the portal's URL, it could name another host
            return None
        is_browser = "sec-fetch-site" in request.headers
        is_form = scope["method"] == "POST"
        # A sign-in that was made at the address is unknown at localhost, so its forms and scripts are served here.
        if self._settings.cookie_name in request.cookies and (is_form or not is_browser):
            return None
        target = b"?".join(filter(None, (scope["raw_path"], scope["query_string"]))).decode("latin-1")
        # A browser would send the form on as one from another site, so it gets the form's page instead.
        return RedirectResponse(self._settings.portal_url + target, 303 if is_browser and is_form else 307)

    def _refusal(self, headers: Headers) -> PlainTextResponse | None:
        """Checks a request that could change something. Returns None if it may go on."""
        if headers.get("authorization", "").lower().startswith("bearer"):
            return PlainTextResponse("The portal is for people in a browser; it takes no token.", 403)
        own_hosts = (self._host, *self._aliases, headers.get("host"))
        origin = headers.get("origin")
        if headers.get("sec-fetch-site", "none") not in ("same-origin", "none") or (
            origin is not None and origin.partition("://")[2] not in own_hosts
        ):
            return PlainTextResponse("This form was sent from another site, so nothing was done.", 403)
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not length.isdecimal():
            return PlainTextResponse("A form must state its length.", 411)
        if int(length) > self._settings.max_request_bytes:
            return PlainTextResponse(
                f"A form may hold {self._settings.max_request_bytes:,} bytes. Go back and shorten it.", 413
            )
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if scope["path"].startswith("/static/"):
                    headers["Cache-Control"] = "no-cache"
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = None if scope["method"] in ("GET", "HEAD") else self._refusal(Headers(scope=scope))
        await (refusal or self._to_localhost(scope) or self._app)(scope, receive, send_with_headers)
