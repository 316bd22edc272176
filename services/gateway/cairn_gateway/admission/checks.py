"""What a request passes before it reaches MCP or REST: the bearer token, the rate limits and its turn."""

import asyncio
import math
from collections.abc import Mapping
from contextlib import suppress

from cachetools import LRUCache, TTLCache
from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cairn_api.v1 import identity_pb2
from cairn_core.errors import CairnError, Unauthenticated, no_live_credential
from cairn_core.proofs import Proof, token_proof
from cairn_gateway.admission.rate_limit import RateLimit
from cairn_gateway.admission.turns import NoTurn, Turns
from cairn_gateway.request import Visit
from cairn_gateway.settings import Settings
from cairn_gateway.usage import UseCounter
from cairn_runtime.backends import Services
from cairn_runtime.rpc import call
from cairn_runtime.telemetry import metrics

VISIT = "cairn.visit"  # its key in the ASGI scope

_LIMITS = {
    "principal_rate": "Too many calls. Wait, then try again.",
    "org_rate": "Your organization is making more calls than CAIRN_ORG_RATE_LIMIT allows. Wait, then try again.",
    "no_turn": "Too many of your organization's calls are waiting. Make fewer at once, and try again.",
}


def _too_many_calls(limit: str, wait_s: float) -> Response:
    metrics.LIMITED_CALLS.add(1, limit)
    body = {"error": "rate_limited", "message": _LIMITS[limit]}
    return JSONResponse(body, 429, {"Retry-After": str(math.ceil(wait_s))})


class Admission:
    """No reply leaves before PostgreSQL has accepted the token during this very request.

    A tool's own call does that, so a token seen before skips the separate trip to identity, and makes it
    only if the request ends without such a call. What is remembered is whose rate the token counts against.
    """

    def __init__(
        self, mcp_by_kind: Mapping[str, ASGIApp], services: Services, settings: Settings, uses: UseCounter
    ) -> None:
        self._uses = uses
        self._mcp_by_kind = mcp_by_kind
        self._services = services
        self._settings = settings
        self._rate = RateLimit(settings.rate_limit, settings.rate_burst, "principals")
        self._org_rate = RateLimit(settings.org_rate_limit, name="organizations")
        self._turns = Turns(settings.rate_limit)
        for limit in _LIMITS:  # a rate cannot see a series' first step
            metrics.LIMITED_CALLS.add(0, limit)
        self._seen: LRUCache[Proof, identity_pb2.Caller] = LRUCache(20_000)
        self._reported: TTLCache[Proof, bool] = TTLCache(20_000, ttl=60)

    async def _authenticate(self, proof: Proof) -> identity_pb2.Caller:
        self._reported[proof] = True
        try:
            reply = await call(self._services.identity.Authenticate, identity_pb2.AuthenticateRequest(), proof)
        except Unauthenticated:
            self._seen.pop(proof, None)
            raise
        self._seen[proof] = reply.caller
        return reply.caller

    def _refusal(self, error: CairnError) -> Response:
        if not isinstance(error, Unauthenticated):
            return JSONResponse(error.as_json(), 503, {"Retry-After": "1"})
        metadata = f"{self._settings.public_url}/.well-known/oauth-protected-resource/mcp"
        return JSONResponse(error.as_json(), 401, {"WWW-Authenticate": f'Bearer resource_metadata="{metadata}"'})

    async def _visit(self, headers: Headers) -> Visit:
        scheme, _, token = headers.get("authorization", "").strip().partition(" ")
        if scheme.lower() != "bearer" or not token:
            raise no_live_credential()
        proof = token_proof(token.strip())
        seen = self._seen.get(proof)
        caller = seen or await self._authenticate(proof)
        scope = headers.get("cairn-scope", "")
        return Visit(self._services, self._settings, self._uses, proof, caller, scope, is_verified=seen is None)

    def _answerer(self, visit: Visit, method: str) -> ASGIApp:
        if method != "POST":  # stateless: there is no stream to open and no session to end
            return Response(status_code=405, headers={"Allow": "POST"})
        return self._mcp_by_kind[visit.caller.kind]

    def _over_a_rate(self, caller: identity_pb2.Caller) -> Response | None:
        """A call that its principal's limit refuses costs the organization nothing."""
        if wait_s := self._rate.wait_s(caller.principal_id):
            return _too_many_calls("principal_rate", wait_s)
        if wait_s := self._org_rate.wait_s(caller.org):
            return _too_many_calls("org_rate", wait_s)
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self.admit(None, scope, receive, send)

    async def admit(self, app: ASGIApp | None, scope: Scope, receive: Receive, send: Send) -> None:
        """To that app, or else to MCP. Both count against the same rate."""
        try:
            visit = scope[VISIT] = await self._visit(Headers(scope=scope))
        except CairnError as error:
            return await self._refusal(error)(scope, receive, send)
        if refusal := self._over_a_rate(visit.caller):
            await asyncio.sleep(0.1)  # or a client that ignores Retry-After would keep the event loop busy
            return await refusal(scope, receive, send)
        try:
            async with self._turns.take(visit.caller.principal_id, visit.caller.org):
                await self._answer(app or self._answerer(visit, scope["method"]), visit, scope, receive, send)
        except NoTurn:
            return await _too_many_calls("no_turn", 1)(scope, receive, send)
        if visit.proof not in self._reported:  # identity records a token's last use, and the reply is out by now
            with suppress(CairnError):
                await self._authenticate(visit.proof)
        return None

    async def _answer(self, app: ASGIApp, visit: Visit, scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = False

        async def send_if_verified(message: Message) -> None:
            nonlocal is_refused
            if message["type"] == "http.response.start" and not visit.is_verified and not visit.is_unavailable:
                try:
                    await self._authenticate(visit.proof)
                except CairnError as error:
                    is_refused = True
                    await self._refusal(error)(scope, receive, send)
            if not is_refused:
                await send(message)

        return await app(scope, receive, send_if_verified)
