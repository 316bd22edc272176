"""The tokens of a sign-in by browser. Run as a module, it refreshes them."""

import fcntl
import json
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

from cairn_client import http
from cairn_client.configuration import read_sign_ins, sign_ins_path
from cairn_client.files import write_text
from cairn_client.protocol import Unreachable, printable
from cairn_client.results import Json
from cairn_core.errors import Unauthenticated


def ask(url: str, body: str = "", content_type: str = "application/x-www-form-urlencoded") -> Json:
    """Sends a request to the authorization server. Without a body it is a GET."""
    reply = http.send(url, body.encode() or None, {"Content-Type": content_type})
    try:
        fields = dict(json.loads(reply.body or "{}"))
    except (ValueError, TypeError):
        raise Unreachable(f"{url} does not answer as Cairn does. Use the MCP URL, which ends in /mcp.") from None
    if reply.status >= 300:
        cause = printable(str(fields.get("error_description") or fields.get("error") or reply.status))
        raise (Unauthenticated if reply.status in (400, 401) else Unreachable)(f"Signing in failed: {cause}")
    return fields


@contextmanager
def editing_sign_ins() -> Iterator[Json]:
    """One process at a time, since a refresh token works once."""
    path = sign_ins_path()
    write_text(path.with_name(".gitignore"), "*\n")
    with path.with_suffix(".lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield (sign_ins := read_sign_ins())
        write_text(path, json.dumps(sign_ins, indent=2) + "\n", private=True)


def with_tokens(client: Json, **grant: str) -> Json:
    tokens = ask(client["token_endpoint"], urlencode({"client_id": client["client_id"], **grant}))
    kept = {name: tokens[name] for name in ("access_token", "refresh_token")}
    return client | kept | {"refresh_at": time.time() + tokens["expires_in"] / 2}


def refresh(url: str) -> None:
    with editing_sign_ins() as sign_ins:
        if (client := sign_ins.get(url)) and client["refresh_at"] <= time.time():
            try:
                sign_ins[url] = with_tokens(client, grant_type="refresh_token", refresh_token=client["refresh_token"])
            except Unauthenticated:  # revoked or expired
                del sign_ins[url]


if __name__ == "__main__":
    refresh(sys.argv[1])
