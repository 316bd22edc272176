"""The memory service over gRPC."""

import asyncio
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import TypeVar
from uuid import UUID

from cairn_api.v1 import memory_pb2 as pb
from cairn_api.v1 import memory_pb2_grpc
from cairn_core.content import Content
from cairn_core.errors import InvalidArgument, require_at_most, require_one_of
from cairn_core.scopes import scope_path
from cairn_core.text.validation import clean_list, require_storable
from cairn_core.times import parse_time
from cairn_core.vocabulary import GROUPINGS, SORTS, STATUSES, TRUST_LEVELS
from cairn_db.database import Database
from cairn_memory.briefs import actions as briefing
from cairn_memory.notes import reads, restores, writes
from cairn_memory.notes.intake import Intake
from cairn_memory.notes.lifecycle import parse_id
from cairn_memory.notes.listing import Listing, decode_cursor, decode_tally
from cairn_memory.oversight import actions as overseeing
from cairn_memory.oversight.policy import QUEUE_TYPES, AuditFilter, QueueFilter
from cairn_memory.reviews import actions as reviewing
from cairn_memory.views import actions as views
from cairn_memory.views.policy import View
from cairn_runtime.filters import read_filter
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of
from cairn_runtime.settings import Limits

Result = TypeVar("Result")

_DEFAULT_LIST_ROWS = 20
_MAX_BRIEF_PATHS = 200
_MAX_AUDIT_ROWS = 2000
_MAX_REQUEST_ID_CHARS = 200


def _heir(request: pb.RestoreMemoryRequest | pb.DecideReviewRequest) -> restores.Heir | None:
    return restores.Heir(parse_id(request.retire_heir), request.heir_revision) if request.retire_heir else None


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


def _listing(request: pb.ListMemoriesRequest, limits: Limits) -> Listing:
    require_at_most("limit", request.limit, limits.max_list_rows, "rows")
    require_at_most("source", len(request.source), limits.max_note_chars, "characters")
    sort = require_one_of("sort", request.sort or SORTS[0], SORTS)
    return Listing(
        filter=read_filter(request.filter, limits),
        status=require_one_of("status", request.status or STATUSES[0], (*STATUSES, "any")),
        author=require_storable("author", request.author.strip().lower()),
        since=parse_time("since", request.since),
        as_of=parse_time("as_of", request.as_of),
        sort=sort,
        limit=max(request.limit, 0) or min(_DEFAULT_LIST_ROWS, limits.max_list_rows),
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
        tally=decode_tally(request.cursor),
    )


@dataclass
class MemoryService(memory_pb2_grpc.MemoryServiceServicer):
    db: Database
    intake: Intake
    written: asyncio.Event

    async def _committed(self, change: Awaitable[Result]) -> Result:
        """Wakes the relay."""
        result = await change
        self.written.set()
        return result

    async def GetMemory(self, request: pb.GetMemoryRequest, context: Context) -> pb.GetMemoryResponse:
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
        page = await reads.list_memories(self.db, proof_of(context), _listing(request, self.intake.limits))
        return to_message(pb.ListMemoriesResponse, vars(page))

    async def Brief(self, request: pb.BriefRequest, context: Context) -> pb.BriefResponse:
        require_at_most("paths", len(request.paths), _MAX_BRIEF_PATHS, "items")
        require_at_most("paths", max(map(len, request.paths), default=0), 1000, "characters in one path")
        paths = clean_list("paths", request.paths)
        limit = min(max(request.limit, 1), self.intake.limits.max_list_rows)
        asked = (self.db, proof_of(context), scope_path(request.scope), paths, limit)
        if request.with_rules:
            brief = await briefing.brief_with_rules(*asked, request.rule_chars, request.only_anchored)
            return to_message(pb.BriefResponse, vars(brief))
        results, total = await reads.brief(*asked)
        return to_message(pb.BriefResponse, {"results": results, "total": total})

    async def ListReviews(self, request: pb.ListReviewsRequest, context: Context) -> pb.ListReviewsResponse:
        most = self.intake.limits.max_list_rows
        require_at_most("limit", request.limit, most, "rows")
        page = (max(request.limit, 0) or min(_DEFAULT_LIST_ROWS, most), max(request.offset, 0))
        found = await overseeing.list_reviews(self.db, proof_of(context), scope_path(request.scope), *page)
        return to_message(pb.ListReviewsResponse, found)

    async def CreateMemory(self, request: pb.CreateMemoryRequest, context: Context) -> pb.CreateMemoryResponse:
        proof, scope = proof_of(context), scope_path(request.scope)
        content = await self.intake.content(Content.of(request.content))
        asked = (request.request_review, _request_id(request.request_id))
        if request.supersedes:
            original = (parse_id(request.supersedes), request.supersedes_revision)
            change = writes.supersede_memory(self.db, proof, scope, content, *original, *asked)
        else:
            change = writes.create_memory(self.db, proof, scope, content, *asked)
        return to_message(pb.CreateMemoryResponse, (await self._committed(change)).fields)

    async def UpdateMemory(self, request: pb.UpdateMemoryRequest, context: Context) -> pb.UpdateMemoryResponse:
        content = await self.intake.content(Content.of(request.content))
        outcome = await self._committed(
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
        outcome = await self._committed(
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

    async def RequestApproval(self, request: pb.RequestApprovalRequest, context: Context) -> pb.RequestApprovalResponse:
        note = self.intake.note("note", request.note)
        change = reviewing.request_approval(self.db, proof_of(context), parse_id(request.id), request.revision, note)
        return to_message(pb.RequestApprovalResponse, {"review": await self._committed(change)})

    async def PromoteMemory(self, request: pb.PromoteMemoryRequest, context: Context) -> pb.PromoteMemoryResponse:
        outcome = await self._committed(
            reviewing.promote_memory(
                self.db, proof_of(context), parse_id(request.id), request.revision, scope_path(request.scope)
            )
        )
        return to_message(pb.PromoteMemoryResponse, outcome.fields)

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
        return to_message(pb.FlagMemoryResponse, {"memory": await self._committed(change)})

    async def RequestRestore(self, request: pb.RequestRestoreRequest, context: Context) -> pb.RequestRestoreResponse:
        reason = self.intake.note("reason", request.reason)
        change = restores.request_restore(
            self.db, proof_of(context), parse_id(request.id), request.expected_revision, reason
        )
        return to_message(pb.RequestRestoreResponse, (await self._committed(change)).fields)

    async def WithdrawRequest(self, request: pb.WithdrawRequestRequest, context: Context) -> pb.WithdrawRequestResponse:
        change = reviewing.withdraw_request(self.db, proof_of(context), parse_id(request.id, "review"))
        return to_message(pb.WithdrawRequestResponse, {"review": await self._committed(change)})

    async def ListQueue(self, request: pb.ListQueueRequest, context: Context) -> pb.ListQueueResponse:
        asked = QueueFilter(
            scope=scope_path(request.scope),
            types=[require_one_of("type", name, QUEUE_TYPES) for name in request.types],
            raised_by=require_storable("raised_by", request.raised_by.strip().lower()),
            limit=min(max(request.limit, 1), self.intake.limits.max_list_rows),
            offset=max(request.offset, 0),
            as_overview=request.as_overview,
        )
        return to_message(pb.ListQueueResponse, await overseeing.list_queue(self.db, proof_of(context), asked))

    async def GetReview(self, request: pb.GetReviewRequest, context: Context) -> pb.GetReviewResponse:
        page = await reviewing.get_review(self.db, proof_of(context), parse_id(request.id, "review"))
        return to_message(pb.GetReviewResponse, vars(page))

    async def DecideReview(self, request: pb.DecideReviewRequest, context: Context) -> pb.DecideReviewResponse:
        reason = self.intake.note("reason", request.reason)
        change = reviewing.decide_review(
            self.db,
            proof_of(context),
            parse_id(request.id, "review"),
            request.revision,
            request.approve,
            reason,
            _heir(request),
        )
        return to_message(pb.DecideReviewResponse, {"review": await self._committed(change)})

    async def ApproveMemory(self, request: pb.ApproveMemoryRequest, context: Context) -> pb.ApproveMemoryResponse:
        change = reviewing.approve_memory(self.db, proof_of(context), parse_id(request.id), request.revision)
        return to_message(pb.ApproveMemoryResponse, {"memory": await self._committed(change)})

    async def WithdrawApproval(
        self, request: pb.WithdrawApprovalRequest, context: Context
    ) -> pb.WithdrawApprovalResponse:
        change = reviewing.withdraw_approval(
            self.db, proof_of(context), parse_id(request.id), request.revision, request.then_served
        )
        return to_message(pb.WithdrawApprovalResponse, {"memory": await self._committed(change)})

    async def RestoreMemory(self, request: pb.RestoreMemoryRequest, context: Context) -> pb.RestoreMemoryResponse:
        change = reviewing.restore_memory(
            self.db, proof_of(context), parse_id(request.id), request.expected_revision, _heir(request)
        )
        return to_message(pb.RestoreMemoryResponse, {"memory": await self._committed(change)})

    async def ResolveFlags(self, request: pb.ResolveFlagsRequest, context: Context) -> pb.ResolveFlagsResponse:
        flag_ids = [parse_id(flag_id, "flag") for flag_id in request.flag_ids]
        change = reviewing.resolve_flags(self.db, proof_of(context), parse_id(request.id), flag_ids)
        return to_message(pb.ResolveFlagsResponse, {"memory": await self._committed(change)})

    async def PinMemory(self, request: pb.PinMemoryRequest, context: Context) -> pb.PinMemoryResponse:
        change = reviewing.pin_memory(
            self.db, proof_of(context), parse_id(request.id), request.revision, request.pinned
        )
        return to_message(pb.PinMemoryResponse, {"memory": await self._committed(change)})

    async def GetOverview(self, request: pb.GetOverviewRequest, context: Context) -> pb.GetOverviewResponse:
        overview = await overseeing.get_overview(self.db, proof_of(context), scope_path(request.scope))
        return to_message(pb.GetOverviewResponse, overview)

    async def ListViews(self, request: pb.ListViewsRequest, context: Context) -> pb.ListViewsResponse:
        rows = await views.list_views(self.db, proof_of(context), scope_path(request.kept_in))
        return to_message(pb.ListViewsResponse, {"views": rows})

    async def SaveView(self, request: pb.SaveViewRequest, context: Context) -> pb.SaveViewResponse:
        listing = _listing(request.listing, self.intake.limits)
        view = self.intake.view(View(request.title, request.query, listing, request.is_pinned))
        saved = await views.save_view(self.db, proof_of(context), scope_path(request.kept_in), view)
        return pb.SaveViewResponse(id=str(saved))

    async def PinView(self, request: pb.PinViewRequest, context: Context) -> pb.PinViewResponse:
        await views.pin_view(self.db, proof_of(context), parse_id(request.id, "view"), request.is_pinned)
        return pb.PinViewResponse()

    async def DeleteView(self, request: pb.DeleteViewRequest, context: Context) -> pb.DeleteViewResponse:
        await views.delete_view(self.db, proof_of(context), parse_id(request.id, "view"))
        return pb.DeleteViewResponse()

    async def ListAudit(self, request: pb.ListAuditRequest, context: Context) -> pb.ListAuditResponse:
        asked = AuditFilter(
            scope=scope_path(request.scope),
            actor=require_storable("actor", request.actor.strip().lower()),
            action=require_storable("action", request.action.strip().lower()),
            target=require_storable("target", request.target.strip().lower()),
            since=parse_time("since", request.since),
            before=parse_time("before", request.before),
            before_id=request.before_id or None,
            limit=min(max(request.limit, 1), _MAX_AUDIT_ROWS),
        )
        rows, has_more = await overseeing.list_audit(self.db, proof_of(context), asked)
        return to_message(pb.ListAuditResponse, {"entries": rows, "has_more": has_more})
