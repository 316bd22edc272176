"""Imports and their batches over gRPC."""

import asyncio
from collections.abc import Sized
from contextlib import suppress
from dataclasses import dataclass
from uuid import UUID

from cairn_api.v1 import imports_pb2 as pb
from cairn_api.v1 import imports_pb2_grpc
from cairn_core import errors
from cairn_core.content import Content
from cairn_core.errors import CairnError, InvalidArgument, require_at_most, require_one_of
from cairn_core.proofs import Proof
from cairn_core.scopes import PERSONAL, scope_path
from cairn_db.database import Database
from cairn_memory.imports import actions, batches
from cairn_memory.imports.policy import MAX_CHANGES, MAX_NAMES, MAX_REVIEW_IDS, Claim
from cairn_memory.notes.intake import Intake
from cairn_memory.notes.lifecycle import parse_id
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of, report_bug

# Any other refusal, such as a role that is too low, would meet every change.
_OF_ONE_CHANGE = (errors.InvalidArgument, errors.SecretDetected, errors.Conflict, errors.InvalidState, errors.NotFound)


def _require_few(field: str, items: Sized, limit: int = MAX_NAMES) -> None:
    require_at_most(field, len(items), limit, "items")


def _cursor(typed: str) -> UUID:
    with suppress(ValueError):
        return UUID(typed) if typed else UUID(int=0)
    raise InvalidArgument("`cursor` must be the `next_cursor` of the page before.", field="cursor")


@dataclass
class ImportService(imports_pb2_grpc.ImportServiceServicer):
    db: Database
    intake: Intake
    written: asyncio.Event

    async def ListInventory(self, request: pb.ListInventoryRequest, context: Context) -> pb.ListInventoryResponse:
        scope = scope_path(request.scope) or PERSONAL
        page = await actions.list_inventory(self.db, proof_of(context), scope, _cursor(request.cursor))
        return to_message(pb.ListInventoryResponse, page)

    async def GetRevisions(self, request: pb.GetRevisionsRequest, context: Context) -> pb.GetRevisionsResponse:
        _require_few("revisions", request.revisions)
        names = [(parse_id(name.id), name.revision) for name in request.revisions]
        memories, answered = await actions.get_revisions(self.db, proof_of(context), names)
        return to_message(pb.GetRevisionsResponse, {"memories": memories, "answered": answered})

    async def _change(self, asked: pb.ImportChange) -> actions.Change:
        _require_few("refers_to", asked.refers_to)
        return actions.Change(
            require_one_of("action", asked.action, actions.ACTIONS),
            asked.id,
            asked.expected_revision,
            await self.intake.content(Content.of(asked.content)),
            asked.clear,
            asked.request_review,
            self.intake.note("reason", asked.reason),
            asked.superseded,
            asked.superseded_by,
            asked.review_id,
            asked.refers_to,
        )

    async def _apply(self, proof: Proof, scope: str, asked: pb.ImportChange) -> pb.ImportResult:
        try:
            asked.remark = self.intake.note("remark", asked.remark)
            outcome = await actions.apply_change(self.db, proof, scope, await self._change(asked))
        except _OF_ONE_CHANGE as refusal:
            return pb.ImportResult(error=refusal.code, message=refusal.message)
        except CairnError:
            raise
        except Exception:
            bug = report_bug("ApplyImport")
            return pb.ImportResult(error=bug.code, message=f"{bug.message} {bug.details['trace_id']}")
        self.written.set()
        result = pb.ImportResult(id=asked.id, created=outcome.created)
        if memory := outcome.memory:
            result.id, result.latest_revision, result.status = memory["id"], memory["latest_revision"], memory["status"]
        if (review := outcome.review) and review["state"] == "open":
            result.review.CopyFrom(pb.LastReview(id=review["id"], action=review["action"], state="open"))
        return result

    async def ApplyImport(self, request: pb.ApplyImportRequest, context: Context) -> pb.ApplyImportResponse:
        _require_few("changes", request.changes, MAX_CHANGES)
        proof, scope = proof_of(context), scope_path(request.scope) or PERSONAL
        claim = Claim(self.intake.note("repository", request.repository), request.commit)
        results = [await self._apply(proof, scope, asked) for asked in request.changes]
        done = [(asked, result) for asked, result in zip(request.changes, results, strict=True) if not result.error]
        own = [parse_id(result.id) for asked, result in done if asked.action in ("create", "update", "adopt")]
        remarks = {UUID(result.review.id): asked.remark for asked, result in done if result.review.id}
        placed = await actions.record_import(self.db, proof, scope, claim, own, remarks) if own or remarks else {}
        for result in results:
            if result.review.id:
                result.review.batch_id = str(placed.get(UUID(result.review.id), ""))
        return pb.ApplyImportResponse(results=results)

    async def ListBatches(self, request: pb.ListBatchesRequest, context: Context) -> pb.ListBatchesResponse:
        return to_message(pb.ListBatchesResponse, await batches.list_batches(self.db, proof_of(context)))

    async def GetBatch(self, request: pb.GetBatchRequest, context: Context) -> pb.GetBatchResponse:
        offset, limit = max(request.offset, 0), min(max(request.limit, 0), MAX_REVIEW_IDS)
        page = await batches.get_batch(self.db, proof_of(context), parse_id(request.id, "batch"), offset, limit)
        return to_message(pb.GetBatchResponse, page)

    async def GetBatchItems(self, request: pb.GetBatchItemsRequest, context: Context) -> pb.GetBatchItemsResponse:
        _require_few("review_ids", request.review_ids)
        batch_id, review_ids = parse_id(request.id, "batch"), [parse_id(id_, "review") for id_ in request.review_ids]
        items, answered = await batches.get_batch_items(self.db, proof_of(context), batch_id, review_ids)
        return to_message(pb.GetBatchItemsResponse, {"items": items, "answered": answered})

    async def DecideBatch(self, request: pb.DecideBatchRequest, context: Context) -> pb.DecideBatchResponse:
        _require_few("reviews", request.reviews)
        shown = {parse_id(name.id, "review"): name.revision for name in request.reviews}
        reason = self.intake.note("reason", request.reason)
        reviews = await batches.decide_batch(
            self.db, proof_of(context), parse_id(request.id, "batch"), shown, request.approve, reason
        )
        self.written.set()
        return to_message(pb.DecideBatchResponse, {"reviews": reviews})
