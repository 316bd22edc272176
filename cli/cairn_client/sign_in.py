"""Signs the `cairn` command in by browser, as an OAuth client of its own. Run as a module, it refreshes that."""

import base64
import fcntl
import hashlib
import json
import secrets
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import httpx2

from cairn_client.configuration import read_sign_ins, sign_ins_path
from cairn_client.files import write_text
from cairn_client.output import Json, one_line
from cairn_client.protocol import Unreachable, cannot_reach, is_loopback
from cairn_core.errors import SetupError, Unauthenticated

_PATIENCE_S = 300


def _ask(method: str, url: str, **request: Any) -> Json:
    try:
        response = httpx2.request(method, url, timeout=30, trust_env=not is_loopback(url), **request)
        fields = dict(response.json() if response.content else {})
    except (httpx2.HTTPError, httpx2.InvalidURL) as failure:
        raise cannot_reach(url, failure) from None
    except (ValueError, TypeError):
        raise Unreachable(f"{url} does not answer as Cairn does. Use the MCP URL, which ends in /mcp.") from None
    if not response.is_success:
        cause = one_line(str(fields.get("error_description") or fields.get("error") or response.status_code))
        raise (Unauthenticated if response.status_code in (400, 401) else Unreachable)(f"Signing in failed: {cause}")
    return fields


@contextmanager
def _editing() -> Iterator[Json]:
    """One process at a time, since a refresh token works once."""
    path = sign_ins_path()
    write_text(path.with_name(".gitignore"), "*\n")
    with path.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield (sign_ins := read_sign_ins())
        write_text(path, json.dumps(sign_ins, indent=2) + "\n", private=True)


def _with_tokens(client: Json, **grant: str) -> Json:
    tokens = _ask("POST", client["token_endpoint"], data={"client_id": client["client_id"], **grant})
    kept = {name: tokens[name] for name in ("access_token", "refresh_token")}
    return client | kept | {"refresh_at": time.time() + tokens["expires_in"] / 2}


class _Redirects(HTTPServer):
    """Takes the browser's return, and no request without its `state`."""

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
        """Its line would hold the code."""


def _consent(redirects: _Redirects, page: str) -> str:
    print(f"Sign in with a browser on this machine:\n{page}", file=sys.stderr, flush=True)
    threading.Thread(target=webbrowser.open, args=[page], daemon=True).start()  # one in a terminal does not return
    deadline = time.monotonic() + _PATIENCE_S
    while not redirects.answer and time.monotonic() < deadline:
        redirects.handle_request()
    if "code" not in redirects.answer:
        cause = "was not allowed" if redirects.answer else f"did not finish in {_PATIENCE_S // 60} minutes"
        raise SetupError(f"The sign-in {cause}. Run this again, or set CAIRN_TOKEN.")
    return redirects.answer["code"]


def sign_in(url: str) -> str:
    """Returns the access token, which `find_token` gives from now on."""
    issuer = url.removesuffix("/mcp")
    server = _ask("GET", f"{issuer}/.well-known/oauth-authorization-server")
    if server.get("issuer") != issuer:
        raise Unreachable(f"Cairn does not know itself as {url}. Use the address given as its --public-url.")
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
        client_id = _ask("POST", server["registration_endpoint"], json=registration)["client_id"]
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
    with _editing() as sign_ins:
        sign_ins[url] = _with_tokens(client, grant_type="authorization_code", **grant)
    return str(sign_ins[url]["access_token"])


def refresh(url: str) -> None:
    with _editing() as sign_ins:
        if (client := sign_ins.get(url)) and client["refresh_at"] <= time.time():
            try:
                sign_ins[url] = _with_tokens(client, grant_type="refresh_token", refresh_token=client["refresh_token"])
            except Unauthenticated:  # revoked or expired
                del sign_ins[url]


def sign_out(url: str) -> None:
    if url in read_sign_ins():
        with _editing() as sign_ins, suppress(SetupError, Unauthenticated):  # the portal can end it too
            client = sign_ins.pop(url)
            fields = {"client_id": client["client_id"], "token": client["refresh_token"]}
            _ask("POST", client["revocation_endpoint"], data=fields)


if __name__ == "__main__":
    refresh(sys.argv[1])
