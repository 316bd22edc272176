"""Webhooks and the digest, over gRPC."""

from cairn_api.v1 import notifications_pb2 as pb
from cairn_api.v1.notifications_pb2_grpc import NotificationServiceServicer
from cairn_core.scopes import scope_path
from cairn_core.text.validation import email_address
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.notifications import actions, store
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of


class NotificationCalls(Servicer, NotificationServiceServicer):
    async def GetNotifications(
        self, request: pb.GetNotificationsRequest, context: Context
    ) -> pb.GetNotificationsResponse:
        return to_message(pb.GetNotificationsResponse, await store.get_notifications(self.session(context)))

    async def AddWebhook(self, request: pb.AddWebhookRequest, context: Context) -> pb.AddWebhookResponse:
        asked = (scope_path(request.scope), request.url, request.format, request.events, request.descendants)
        name = self.intake.note("name", request.name)
        return pb.AddWebhookResponse(secret=await actions.add_webhook(self.db, proof_of(context), *asked, name))

    async def RemoveWebhook(self, request: pb.RemoveWebhookRequest, context: Context) -> pb.RemoveWebhookResponse:
        await store.remove_webhook(self.session(context), parse_id(request.id, "webhook"))
        return pb.RemoveWebhookResponse()

    async def TestWebhook(self, request: pb.TestWebhookRequest, context: Context) -> pb.TestWebhookResponse:
        await store.test_webhook(self.session(context), parse_id(request.id, "webhook"))
        self.written.set()
        return pb.TestWebhookResponse()

    async def ResumeWebhook(self, request: pb.ResumeWebhookRequest, context: Context) -> pb.ResumeWebhookResponse:
        await store.resume_webhook(self.session(context), parse_id(request.id, "webhook"))
        return pb.ResumeWebhookResponse()

    async def SetDigest(self, request: pb.SetDigestRequest, context: Context) -> pb.SetDigestResponse:
        await store.set_digest(self.session(context), request.wanted)
        return pb.SetDigestResponse()

    async def AddressDigest(self, request: pb.AddressDigestRequest, context: Context) -> pb.AddressDigestResponse:
        await store.address_digest(self.session(context), email_address(request.email))
        return pb.AddressDigestResponse()

    async def StopDigest(self, request: pb.StopDigestRequest, context: Context) -> pb.StopDigestResponse:
        await store.stop_digest(self.db.session(None), parse_id(request.key, "digest"))
        return pb.StopDigestResponse()
