"""One HTTP request to MCP or REST, with its credential."""

from dataclasses import dataclass

import grpc

from cairn_api.v1 import identity_pb2, types_pb2
from cairn_core.proofs import Proof
from cairn_gateway.settings import Settings
from cairn_gateway.usage import UseCounter
from cairn_runtime import rpc
from cairn_runtime.backends import Services


@dataclass
class Visit:
    services: Services
    settings: Settings
    uses: UseCounter
    proof: Proof
    caller: identity_pb2.Caller  # may be from an earlier request: it shapes replies, and allows nothing
    default_scope: str  # the header Cairn-Scope
    is_verified: bool  # whether PostgreSQL has accepted the proof during this request
    is_unavailable: bool = False  # the reply says only that, so it needs no proof

    async def call(
        self,
        method: "grpc.aio.UnaryUnaryMultiCallable[rpc.Request, rpc.Response]",
        request: rpc.Request,
        timeout_s: float = rpc.DEFAULT_TIMEOUT_S,
    ) -> rpc.Response:
        response = await rpc.call(method, request, self.proof, timeout_s)
        self.is_verified = True
        return response

    def scope_to_read(self, named: str) -> str:
        return named.strip() or self.default_scope

    async def scopes(self) -> list[types_pb2.Scope]:
        """Asked afresh each time, so a change of membership shows at once."""
        return list((await self.call(self.services.identity.ListScopes, identity_pb2.ListScopesRequest())).scopes)
