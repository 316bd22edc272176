"""Saved views, over gRPC."""

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.memory_pb2_grpc import MemoryServiceServicer
from cairn_core.scopes import scope_path
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.notes.rpc import read_listing
from cairn_memory.servicer import Servicer
from cairn_memory.views import actions, store
from cairn_memory.views.policy import View, checked_view
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of


class ViewCalls(Servicer, MemoryServiceServicer):
    async def ListViews(self, request: pb.ListViewsRequest, context: Context) -> pb.ListViewsResponse:
        rows = await store.list_views(self.session(context), scope_path(request.kept_in))
        return to_message(pb.ListViewsResponse, {"views": rows})

    async def SaveView(self, request: pb.SaveViewRequest, context: Context) -> pb.SaveViewResponse:
        listing = read_listing(self, request.listing)
        view = checked_view(View(request.title, request.query, listing, request.is_pinned), self.intake.limits)
        self.intake.scanner.refuse_secrets(view.texts)
        saved = await actions.save_view(self.db, proof_of(context), scope_path(request.kept_in), view)
        return pb.SaveViewResponse(id=str(saved))

    async def PinView(self, request: pb.PinViewRequest, context: Context) -> pb.PinViewResponse:
        await store.pin_view(self.session(context), parse_id(request.id, "view"), request.is_pinned)
        return pb.PinViewResponse()

    async def DeleteView(self, request: pb.DeleteViewRequest, context: Context) -> pb.DeleteViewResponse:
        await store.delete_view(self.session(context), parse_id(request.id, "view"))
        return pb.DeleteViewResponse()
