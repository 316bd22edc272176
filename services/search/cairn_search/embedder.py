"""Search's calls to the embedder. Each raises Unavailable, with the reason, when the model is away."""

from dataclasses import dataclass, replace
from hashlib import blake2b

import numpy as np

from cairn_api.v1 import embedder_pb2 as pb
from cairn_api.v1 import embedder_pb2_grpc
from cairn_core.proofs import Proof
from cairn_runtime.rpc import call
from cairn_search.policy.ranking import QueryVector
from cairn_search.policy.strength import is_legible, tuning_of

_RERANK_TIMEOUT_S = 20.0


class NotLocal(Exception):
    """The model is a provider's, which gets no unscanned text."""


@dataclass(frozen=True)
class Embedder:
    stub: "embedder_pb2_grpc.EmbedderServiceAsyncStub"
    query_timeout_s: float
    asker: bytes = b""
    is_unscanned: bool = False  # whether the text may hold a secret

    def asked_by(self, proof: Proof) -> "Embedder":
        """The embedder gets no proof, only a name for it."""
        return replace(self, asker=blake2b(proof.encode(), digest_size=16, person=b"asker").digest())

    async def _embed(self, text: str) -> pb.EmbedQueryResponse:
        request = pb.EmbedQueryRequest(text=text, asker=self.asker)
        return await call(self.stub.EmbedQuery, request, timeout_s=self.query_timeout_s)

    async def _embed_locally(self, text: str) -> pb.EmbedQueryResponse:
        request = pb.EmbedQueryLocallyRequest(text=text)
        reply = await call(self.stub.EmbedQueryLocally, request, timeout_s=self.query_timeout_s)
        if not reply.HasField("query"):
            raise NotLocal
        return reply.query

    async def embed_query(self, text: str) -> QueryVector:
        reply = await (self._embed_locally(text) if self.is_unscanned else self._embed(text))
        values, legible = np.frombuffer(reply.vector, "<f4"), is_legible(text, tuning_of(reply.model))
        return QueryVector(reply.model_id, values, reply.floor, reply.background, reply.model, legible)

    async def rerank(self, query: str, passages: list[str]) -> list[float]:
        request = pb.RerankRequest(query=query, passages=passages)
        return list((await call(self.stub.Rerank, request, timeout_s=_RERANK_TIMEOUT_S)).scores)
