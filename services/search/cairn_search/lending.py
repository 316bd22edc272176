"""Lends the embedder's model to `cairn learn`. Nothing of a text is stored."""

from dataclasses import dataclass

from cairn_api.v1 import embedder_pb2, embedder_pb2_grpc
from cairn_api.v1 import learning_pb2 as pb
from cairn_api.v1.learning_pb2_grpc import VectorServiceServicer
from cairn_core.errors import require_at_most
from cairn_core.learning import MAX_TEXTS
from cairn_db.database import Database
from cairn_runtime.rpc import Context, call, proof_of

_TIMEOUT_S = 45.0


@dataclass
class VectorService(VectorServiceServicer):
    db: Database
    embedder: "embedder_pb2_grpc.EmbedderServiceAsyncStub"

    async def LendModel(self, request: pb.LendModelRequest, context: Context) -> pb.LendModelResponse:
        require_at_most("texts", len(request.texts), MAX_TEXTS, "items")
        await self.db.session(proof_of(context)).rows("SELECT")  # refuses a credential that has ended
        asked = embedder_pb2.EmbedTextsRequest(texts=request.texts)
        embedded = await call(self.embedder.EmbedTexts, asked, timeout_s=_TIMEOUT_S)
        return pb.LendModelResponse(model=embedded.model, vectors=embedded.vectors)
