"""Reading and writing memories, over gRPC."""

from uuid import UUID

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1.memory_pb2_grpc import MemoryServiceServicer
from cairn_core.content import Content
from cairn_core.errors import InvalidArgument, require_at_most, require_one_of
from cairn_core.scopes import scope_path
from cairn_core.text.analysis import analyze_query
from cairn_core.text.validation import require_storable
from cairn_core.times import parse_time
from cairn_core.vocabulary import GROUPINGS, SORTS, STATUSES, TRUST_LEVELS
from cairn_memory.notes.actions import reads, restores, writes
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.notes.policy.listing import Listing, decode_cursor
from cairn_memory.notes.store import read_store
from cairn_memory.servicer import Servicer
from cairn_runtime import catalogue
from cairn_runtime.filters import read_filter
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of

_MAX_REQUEST_ID_CHARS = 200


def _conflict(request: pb.FlagMemoryRequest) -> tuple[str, UUID] | None:
    named = [(relation, typed) for relation in ("contradicts", "duplicates") if (typed := getattr(request, relation))]
    if len(named) > 1:
        raise InvalidArgument("Give `contradicts` or `duplicates`, not both.", field="duplicates")
    if named and request.kind == "anchor":
        raise InvalidArgument("A conflict is a reader's flag. Leave `kind` out.", field="kind")
    return (named[0][0], parse_id(named[0][1])) if named else None


def _request_id(typed: str) -> str:
    require_at_most("request_id", len(typed), _MAX_REQUEST_ID_CHARS, "characters")
    return typed.strip()


def read_listing(servicer: Servicer, request: pb.ListMemoriesRequest) -> Listing:
    limits = servicer.intake.limits
    require_at_most("limit", request.limit, limits.max_list_rows, "rows")
    require_at_most("source", len(request.source), limits.max_note_chars, "characters")
    require_at_most("query", len(request.words), limits.max_query_chars, "characters")
    sort = require_one_of("sort", request.sort or SORTS[0], SORTS)
    return Listing(
        filter=read_filter(request.filter, limits),
        status=require_one_of("status", request.status or STATUSES[0], (*STATUSES, "any")),
        author=require_storable("author", request.author.strip().lower()),
        since=parse_time("since", request.since),
        as_of=parse_time("as_of", request.as_of),
        sort=sort,
        limit=servicer.page_rows(request.limit),
        after=decode_cursor(request.cursor, sort),
        group_by=request.group_by and require_one_of("group_by", request.group_by, GROUPINGS),
        only_named_scope=request.only_named_scope and bool(request.filter.scope.strip()),
        descendants=request.descendants,
        source=require_storable("source", request.source.strip()),
        max_trust=request.max_trust and require_one_of("max_trust", request.max_trust, TRUST_LEVELS),
        flagged=request.flagged,
        overdue=request.overdue,
        untouched=request.untouched,
        reported=request.reported,
        terms=[token[0].key for token in analyze_query(request.words)] if request.words else None,
        offset=max(request.offset, 0),
        with_builtin="skill" in request.filter.kinds and not (request.only_named_scope or request.as_of),
    )


class NoteCalls(Servicer, MemoryServiceServicer):
    async def GetMemory(self, request: pb.GetMemoryRequest, context: Context) -> pb.GetMemoryResponse:
        if (builtin := catalogue.with_id(request.id)) and request.revision in (0, 1):
            await read_store.builtin_in_reach(self.session(context))  # refuses a dead credential
            return to_message(pb.GetMemoryResponse, {"memory": builtin.whole, "role": "reader"})
        as_of = parse_time("as_of", request.as_of)
        found = await reads.get_memory(
            self.db,
            proof_of(context),
            parse_id(request.id),
            request.revision,
            as_of,
            request.history,
            request.open_flags,
            request.lean_history,
        )
        return to_message(pb.GetMemoryResponse, vars(found))

    async def ListMemories(self, request: pb.ListMemoriesRequest, context: Context) -> pb.ListMemoriesResponse:
        page = await reads.list_memories(self.db, proof_of(context), read_listing(self, request))
        return to_message(pb.ListMemoriesResponse, vars(page))

    async def CreateMemory(self, request: pb.CreateMemoryRequest, context: Context) -> pb.CreateMemoryResponse:
        proof, scope = proof_of(context), scope_path(request.scope)
        content = await self.intake.content(Content.of(request.content))
        asked = (request.request_review, _request_id(request.request_id))
        if request.supersedes:
            original = (parse_id(request.supersedes), request.supersedes_revision)
            change = writes.supersede_memory(self.db, proof, scope, content, *original, *asked)
        else:
            change = writes.create_memory(self.db, proof, scope, content, *asked)
        return to_message(pb.CreateMemoryResponse, (await self.committed(change)).fields)

    async def UpdateMemory(self, request: pb.UpdateMemoryRequest, context: Context) -> pb.UpdateMemoryResponse:
        content = await self.intake.content(Content.of(request.content))
        outcome = await self.committed(
            writes.update_memory(
                self.db,
                proof_of(context),
                parse_id(request.id),
                request.expected_revision,
                content,
                request.clear,
                request.request_review,
                _request_id(request.request_id),
            )
        )
        return to_message(pb.UpdateMemoryResponse, outcome.fields)

    async def RetireMemory(self, request: pb.RetireMemoryRequest, context: Context) -> pb.RetireMemoryResponse:
        outcome = await self.committed(
            writes.retire_memory(
                self.db,
                proof_of(context),
                parse_id(request.id),
                request.expected_revision,
                self.intake.note("reason", request.reason),
                request.superseded,
                parse_id(request.superseded_by) if request.superseded_by else None,
                request.by_import,
            )
        )
        return to_message(pb.RetireMemoryResponse, outcome.fields)

    async def FlagMemory(self, request: pb.FlagMemoryRequest, context: Context) -> pb.FlagMemoryResponse:
        reason = self.intake.note("reason", request.reason)
        change = writes.flag_memory(
            self.db,
            proof_of(context),
            parse_id(request.id),
            request.revision,
            request.kind,
            reason,
            request.holds,
            _conflict(request),
        )
        return to_message(pb.FlagMemoryResponse, {"memory": await self.committed(change)})

    async def RequestRestore(self, request: pb.RequestRestoreRequest, context: Context) -> pb.RequestRestoreResponse:
        reason = self.intake.note("reason", request.reason)
        change = restores.request_restore(
            self.db, proof_of(context), parse_id(request.id), request.expected_revision, reason
        )
        return to_message(pb.RequestRestoreResponse, (await self.committed(change)).fields)
