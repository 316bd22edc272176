"""Tables, over gRPC."""

from functools import cached_property

from cairn_api.v1 import tables_pb2 as pb
from cairn_api.v1.tables_pb2_grpc import TableServiceServicer
from cairn_core.content import Content
from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.scopes import scope_path
from cairn_core.text.validation import require_storable
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.servicer import Servicer
from cairn_memory.tables.actions import reads, uploads, writes
from cairn_memory.tables.policy.query import Condition, Order, Query
from cairn_memory.tables.policy.rows import read_json
from cairn_memory.tables.turns import Turns
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of


def _name(typed: str) -> str:
    if not typed.strip():
        raise InvalidArgument("`table` is required: the table's name.", field="table")
    return require_storable("table", typed.strip())


class TableCalls(Servicer, TableServiceServicer):
    @cached_property
    def _table_turns(self) -> Turns:
        return Turns()

    @cached_property
    def _commits(self) -> uploads.Commits:
        return uploads.Commits(self.db)

    def _table_query(self, request: pb.QueryTableRequest) -> Query:
        limits = self.intake.limits
        require_at_most("search", len(request.search), limits.max_query_chars, "characters")
        return Query(
            where=[Condition(each.field, each.op, read_json("where", each.value)) for each in request.where],
            sort=[Order(each.field, each.descending, each.nulls_first) for each in request.sort],
            select=list(request.select),
            search=request.search,
            limit=self.page_rows(request.limit or (limits.max_list_rows if request.group_by else 0)),
            offset=max(request.offset, 0),
            metric=request.metric,
            of=request.of,
            group_by=list(request.group_by),
        )

    async def QueryTable(self, request: pb.QueryTableRequest, context: Context) -> pb.QueryTableResponse:
        name, scope, query = _name(request.table), scope_path(request.scope), self._table_query(request)
        async with self._table_turns.turn(proof_of(context)) as proof:
            found = await reads.query_table(self.db, proof, name, scope, request.only_scope, query)
        return to_message(pb.QueryTableResponse, found)

    async def WriteRows(self, request: pb.WriteRowsRequest, context: Context) -> pb.WriteRowsResponse:
        name, scope = _name(request.table), scope_path(request.scope)
        async with self._table_turns.turn(proof_of(context)) as proof:
            changes = await writes.write_rows(
                self.db, proof, self.intake.scanner, name, scope, request.rows, request.delete, request.request_id
            )
        return to_message(pb.WriteRowsResponse, {"changes": changes})

    async def ReadRows(self, request: pb.ReadRowsRequest, context: Context) -> pb.ReadRowsResponse:
        async with self._table_turns.turn(proof_of(context)):
            page = await reads.read_rows(self.session(context), parse_id(request.id, "table"), request.after)
        return to_message(pb.ReadRowsResponse, page)

    async def ListPastRows(self, request: pb.ListPastRowsRequest, context: Context) -> pb.ListPastRowsResponse:
        if not isinstance(key := read_json("key", request.key), dict | None):
            raise InvalidArgument("`key` must be an object.", field="key")
        name, scope, limit = _name(request.table), scope_path(request.scope), self.page_rows(request.limit)
        page = await reads.list_past_rows(self.session(context), name, scope, key, request.before, limit)
        return to_message(pb.ListPastRowsResponse, page)

    async def RestoreRows(self, request: pb.RestoreRowsRequest, context: Context) -> pb.RestoreRowsResponse:
        name, scope = _name(request.table), scope_path(request.scope)
        async with self._table_turns.turn(proof_of(context)) as proof:
            changes = await writes.restore_rows(self.db, proof, name, scope, request.versions)
        return to_message(pb.RestoreRowsResponse, {"changes": changes})

    async def BeginUpload(self, request: pb.BeginUploadRequest, context: Context) -> pb.BeginUploadResponse:
        name, scope = _name(request.table), scope_path(request.scope)
        new = Content.of({"title": name, "body": request.description or name, "kind": "table", "spec": request.spec})
        begun = await uploads.begin_upload(self.db, proof_of(context), self.intake, scope, new, request.replace)
        return to_message(pb.BeginUploadResponse, begun)

    async def StageRows(self, request: pb.StageRowsRequest, context: Context) -> pb.StageRowsResponse:
        upload_id = parse_id(request.upload, "upload")
        async with self._table_turns.turn(proof_of(context)) as proof:
            await uploads.stage_rows(
                self.db, proof, self.intake.scanner, upload_id, request.offset, request.rows, request.keep_newer
            )
        return pb.StageRowsResponse()

    async def CommitUpload(self, request: pb.CommitUploadRequest, context: Context) -> pb.CommitUploadResponse:
        upload_id = parse_id(request.upload, "upload")
        changes = await self.committed(self._commits.commit(proof_of(context), upload_id, request.total))
        return to_message(pb.CommitUploadResponse, {"done": changes is not None, "changes": changes})

    async def CancelUpload(self, request: pb.CancelUploadRequest, context: Context) -> pb.CancelUploadResponse:
        await uploads.cancel_upload(self.db, proof_of(context), parse_id(request.upload, "upload"))
        return pb.CancelUploadResponse()
