"""Search's calls to the embedder. Each raises Unavailable, with the reason, when the model is away."""

from dataclasses import dataclass

import numpy as np

from cairn_api.v1 import embedder_pb2 as pb
from cairn_api.v1 import embedder_pb2_grpc
from cairn_common.rpc import call
from cairn_search.rules.ranking import QueryVector
from cairn_search.rules.strength import is_legible, tuning_of

_RERANK_TIMEOUT_S = 20.0


@dataclass(frozen=True)
class Embedder:
    stub: "embedder_pb2_grpc.EmbedderServiceAsyncStub"
    query_timeout_s: float

    async def embed_query(self, text: str) -> QueryVector:
        reply = await call(self.stub.EmbedQuery, pb.EmbedQueryRequest(text=text), timeout_s=self.query_timeout_s)
        values, legible = np.frombuffer(reply.vector, "<f4"), is_legible(text, tuning_of(reply.model))
        return QueryVector(reply.model_id, values, reply.floor, reply.background, reply.model, legible)

    async def rerank(self, query: str, passages: list[str]) -> list[float]:
        request = pb.RerankRequest(query=query, passages=passages)
        return list((await call(self.stub.Rerank, request, timeout_s=_RERANK_TIMEOUT_S)).scores)
