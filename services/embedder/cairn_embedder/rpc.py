"""The embedder over gRPC."""

from dataclasses import dataclass

from cairn_api.v1 import embedder_pb2 as pb
from cairn_api.v1 import embedder_pb2_grpc
from cairn_core.errors import Unavailable
from cairn_embedder.actions import Models, NotLocal, QueryVector
from cairn_runtime.rpc import Context


def _message(query: QueryVector) -> pb.EmbedQueryResponse:
    return pb.EmbedQueryResponse(
        model_id=query.model_id,
        vector=query.vector.astype("<f4").tobytes(),
        floor=query.floor,
        background=query.background,
        model=query.model,
    )


@dataclass
class EmbedderService(embedder_pb2_grpc.EmbedderServiceServicer):
    models: Models

    async def EmbedQuery(self, request: pb.EmbedQueryRequest, context: Context) -> pb.EmbedQueryResponse:
        return _message(await self.models.embed_query(request.text))

    async def EmbedQueryLocally(
        self, request: pb.EmbedQueryLocallyRequest, context: Context
    ) -> pb.EmbedQueryLocallyResponse:
        try:
            query = await self.models.embed_query(request.text, only_locally=True)
        except NotLocal:
            return pb.EmbedQueryLocallyResponse()
        return pb.EmbedQueryLocallyResponse(query=_message(query))

    async def EmbedTexts(self, request: pb.EmbedTextsRequest, context: Context) -> pb.EmbedTextsResponse:
        if (model := next(iter(self.models.loaded().values()), None)) is None:
            raise Unavailable("the model is turned off, or has not loaded")
        reply = pb.EmbedTextsResponse(model=model.spec.name)
        if request.texts:
            chunks, owners = await model.embed_passages([("", text) for text in request.texts])
            reply.vectors.extend(chunks[owners.index(at)].astype("<f2").tobytes() for at in range(len(request.texts)))
        return reply

    async def Rerank(self, request: pb.RerankRequest, context: Context) -> pb.RerankResponse:
        return pb.RerankResponse(scores=await self.models.rerank(request.query, list(request.passages)))
