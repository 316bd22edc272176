"""Signs the `cairn` command in by browser, as an OAuth client of its own."""

import base64
import hashlib
import json
import secrets
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from cairn_cli.output import one_line
from cairn_client.configuration import read_sign_ins
from cairn_client.protocol import Unreachable
from cairn_client.sign_in import ask, editing_sign_ins, with_tokens
from cairn_core.errors import SetupError, Unauthenticated

_TIMEOUT_S = 300


class _Redirects(HTTPServer):
    """Receives the browser's redirect, and refuses any request without the right `state`."""

    timeout = 1

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Return)
        self.state = secrets.token_urlsafe(24)
        self.answer: dict[str, str] = {}


class _Return(BaseHTTPRequestHandler):
    server: _Redirects
    timeout = 2  # browsers open spare connections, and say nothing on them

    def do_GET(self) -> None:
        if (fields := dict(parse_qsl(urlsplit(self.path).query))).get("state") != self.server.state:
            return self.send_error(404)
        self.server.answer = fields
        self.send_response(200)
        self.send_header("Content-Type", "text/plain")
        self.end_headers()
        self.wfile.write(b"You can close this page, and go back to the terminal.\n")
        return None

    def log_message(self, *_: Any) -> None:
        """Logs nothing, since the line would hold the authorization code."""


def _consent(redirects: _Redirects, page: str) -> str:
    print(f"Sign in with a browser on this machine:\n{page}", file=sys.stderr, flush=True)
    threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()  # one in a terminal does not return
    deadline = time.monotonic() + _TIMEOUT_S
    while not redirects.answer and time.monotonic() < deadline:
        redirects.handle_request()
    if "code" not in redirects.answer:
        cause = "was not allowed" if redirects.answer else f"did not finish in {_TIMEOUT_S // 60} minutes"
        raise SetupError(f"The sign-in {cause}. Run this again, or set CAIRN_TOKEN.")
    return redirects.answer["code"]


def sign_in(url: str) -> str:
    """Returns the access token, which `find_token` gives from now on."""
    issuer = url.removesuffix("/mcp")
    server = ask(f"{issuer}/.well-known/oauth-authorization-server")
    if server.get("issuer") != issuer:
        raise Unreachable(f"{url} is not this Cairn's public address. Use the one given as its --public-url.")
    if urlsplit(server["authorization_endpoint"]).scheme not in ("http", "https"):
        raise Unreachable(f"{url} names no web page to sign in on.")
    verifier = secrets.token_urlsafe(48)
    with _Redirects() as redirects:
        redirect = f"http://127.0.0.1:{redirects.server_port}/callback"
        registration = {
            "client_name": "The cairn command",
            "redirect_uris": [redirect],
            "token_endpoint_auth_method": "none",
            "grant_types": ["authorization_code", "refresh_token"],
        }
        client_id = ask(server["registration_endpoint"], json.dumps(registration), "application/json")["client_id"]
        question = {
            "response_type": "code",
            "client_id": client_id,
            "redirect_uri": redirect,
            "state": redirects.state,
            "code_challenge": base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"="),
            "code_challenge_method": "S256",
            "resource": url,
        }
        code = _consent(redirects, f"{one_line(server['authorization_endpoint'])}?{urlencode(question)}")
    if redirects.answer.get("iss") != issuer:
        raise SetupError(f"The sign-in came back from another server than {url}.")
    client = {"client_id": client_id} | {name: server[name] for name in ("token_endpoint", "revocation_endpoint")}
    grant = {"code": code, "code_verifier": verifier, "redirect_uri": redirect, "resource": url}
    with editing_sign_ins() as sign_ins:
        sign_ins[url] = with_tokens(client, grant_type="authorization_code", **grant)
    return str(sign_ins[url]["access_token"])


def sign_out(url: str) -> None:
    if url in read_sign_ins():
        with editing_sign_ins() as sign_ins, suppress(SetupError, Unauthenticated):  # the portal can end it too
            client = sign_ins.pop(url)
            fields = {"client_id": client["client_id"], "token": client["refresh_token"]}
            ask(client["revocation_endpoint"], urlencode(fields))
