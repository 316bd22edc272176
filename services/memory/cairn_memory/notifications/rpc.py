"""Webhooks and the digest, over gRPC."""

import asyncio
from dataclasses import dataclass

from cairn_api.v1 import notifications_pb2 as pb
from cairn_api.v1 import notifications_pb2_grpc
from cairn_core.scopes import scope_path
from cairn_db.database import Database
from cairn_memory.notes.lifecycle import parse_id
from cairn_memory.notifications import actions
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of


@dataclass
class NotificationService(notifications_pb2_grpc.NotificationServiceServicer):
    db: Database
    written: asyncio.Event

    async def GetNotifications(
        self, request: pb.GetNotificationsRequest, context: Context
    ) -> pb.GetNotificationsResponse:
        return to_message(pb.GetNotificationsResponse, await actions.get_notifications(self.db, proof_of(context)))

    async def AddWebhook(self, request: pb.AddWebhookRequest, context: Context) -> pb.AddWebhookResponse:
        asked = (scope_path(request.scope), request.url, request.format, request.events, request.descendants)
        return pb.AddWebhookResponse(secret=await actions.add_webhook(self.db, proof_of(context), *asked))

    async def RemoveWebhook(self, request: pb.RemoveWebhookRequest, context: Context) -> pb.RemoveWebhookResponse:
        await actions.remove_webhook(self.db, proof_of(context), parse_id(request.id, "webhook"))
        return pb.RemoveWebhookResponse()

    async def TestWebhook(self, request: pb.TestWebhookRequest, context: Context) -> pb.TestWebhookResponse:
        await actions.test_webhook(self.db, proof_of(context), parse_id(request.id, "webhook"))
        self.written.set()
        return pb.TestWebhookResponse()

    async def SetDigest(self, request: pb.SetDigestRequest, context: Context) -> pb.SetDigestResponse:
        await actions.set_digest(self.db, proof_of(context), request.wanted)
        return pb.SetDigestResponse()

    async def StopDigest(self, request: pb.StopDigestRequest, context: Context) -> pb.StopDigestResponse:
        await actions.stop_digest(self.db, parse_id(request.key, "digest"))
        return pb.StopDigestResponse()
