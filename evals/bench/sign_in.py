"""What an OAuth token and a wide membership add to a search."""

import re
import secrets
from statistics import median

import httpx2
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from cairn_db.database import Database
from cairn_identity.actions import credentials, grants, principals, scopes
from cairn_identity.policy import TokenTerms
from evals import filler
from evals.portal_client import sign_in_link
from evals.scratch import Scratch, scratch_cairn

_PROJECT = "acme/platform/api"
_NOTES = 2000
_SEARCHES = 500
_WARM_UP = 30
_WIDE = 500


async def _member(db: Database, name: str, scope_count: int) -> str:
    await principals.create_user(db, "acme", name)
    for path in (_PROJECT, *(f"acme/team{n // 10}/project{n}" for n in range(1, scope_count))):
        await scopes.create_scope(db, None, path)
        await grants.give_grant(db, None, path, name, "writer", cascades=False)
    return await credentials.create_token(db, None, name, TokenTerms(), "acme")


def _oauth_token(cairn: Scratch, name: str) -> str:
    issuer, verifier = cairn.mcp_url.removesuffix("/mcp"), secrets.token_urlsafe(48)
    with httpx2.Client(trust_env=False, timeout=60) as http:
        page = http.post(sign_in_link(cairn, "acme", name), follow_redirects=True).text
        metadata = {"redirect_uris": ["http://localhost/callback"], "token_endpoint_auth_method": "none"}
        client = {"client_id": http.post(f"{issuer}/oauth/register", json=metadata).json()["client_id"]}
        pkce = {"code_challenge": create_s256_code_challenge(verifier), "code_challenge_method": "S256"}
        allowed = http.post(
            f"{cairn.portal_url}/oauth/authorize",
            params=client | pkce | {"response_type": "code"},
            data={"decision": "allow", "csrf_token": re.findall(r'name="csrf_token" value="(\w+)"', page)[0]},
        )
        code = httpx2.URL(allowed.headers["Location"]).params["code"]
        grant = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
        return str(http.post(f"{issuer}/oauth/token", data=client | grant).json()["access_token"])


def run() -> None:
    with scratch_cairn() as cairn:
        filler.fill(cairn, cairn.new_org("acme", [_PROJECT]), _PROJECT, _NOTES)
        tokens = {
            "narrow": cairn.as_operator(lambda db: _member(db, "narrow", 3)),
            "wide": cairn.as_operator(lambda db: _member(db, "wide", _WIDE)),
            "oauth": _oauth_token(cairn, "narrow"),
        }
        clients = [(name, cairn.client(token)) for name, token in tokens.items()]
        seconds: dict[str, list[float]] = {name: [] for name in tokens}
        for number, question in enumerate(filler.questions(_WARM_UP + _SEARCHES)):
            first = number % len(clients)  # in turn, since the first to ask a question warms the caches for the rest
            for name, client in clients[first:] + clients[:first]:
                client.call("memory_search", query=question, scope=_PROJECT)
                seconds[name].append(client.last_call_s)
    ms = {name: 1000 * median(times[_WARM_UP:]) for name, times in seconds.items()}
    print(f"Median of {_SEARCHES} interleaved searches of one project with {_NOTES:,} notes.\n")
    print("| Search by | ms | Against | ms | Ratio | Target |\n|---|---|---|---|---|---|")
    for label, name, against, target in (
        ("An OAuth token", "oauth", "An access token", 1.1),
        (f"A member of {_WIDE} scopes", "wide", "A member of 3", 1.5),
    ):
        ratio = ms[name] / ms["narrow"]
        print(f"| {label} | {ms[name]:.1f} | {against} | {ms['narrow']:.1f} | {ratio:.2f} | at most {target} |")
