"""Search's calls to the embedder. Each raises Unavailable, with the reason, when the model is away."""

from dataclasses import dataclass

import numpy as np

from cairn_api.v1 import embedder_pb2 as pb
from cairn_api.v1 import embedder_pb2_grpc
from cairn_runtime.rpc import call
from cairn_search.ranking.hybrid import QueryVector
from cairn_search.ranking.strength import is_legible, tuning_of

_RERANK_TIMEOUT_S = 20.0


class NotLocal(Exception):
    """The model is a provider's, which gets no unscanned text."""


@dataclass(frozen=True)
class Embedder:
    stub: "embedder_pb2_grpc.EmbedderServiceAsyncStub"
    query_timeout_s: float
    is_unscanned: bool = False  # whether the text may hold a secret

    async def embed_query(self, text: str) -> QueryVector:
        if self.is_unscanned:
            request = pb.EmbedQueryLocallyRequest(text=text)
            local = await call(self.stub.EmbedQueryLocally, request, timeout_s=self.query_timeout_s)
            if not local.HasField("query"):
                raise NotLocal
            reply = local.query
        else:
            reply = await call(self.stub.EmbedQuery, pb.EmbedQueryRequest(text=text), timeout_s=self.query_timeout_s)
        values, legible = np.frombuffer(reply.vector, "<f4"), is_legible(text, tuning_of(reply.model))
        return QueryVector(reply.model_id, values, reply.floor, reply.background, reply.model, legible)

    async def rerank(self, query: str, passages: list[str]) -> list[float]:
        request = pb.RerankRequest(query=query, passages=passages)
        return list((await call(self.stub.Rerank, request, timeout_s=_RERANK_TIMEOUT_S)).scores)
