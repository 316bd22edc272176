"""Imports, over gRPC."""

from contextlib import suppress
from uuid import UUID

from cairn_api.v1 import imports_pb2 as pb
from cairn_api.v1.imports_pb2_grpc import ImportServiceServicer
from cairn_core import errors
from cairn_core.content import Content
from cairn_core.errors import CairnError, InvalidArgument, require_at_most, require_one_of
from cairn_core.proofs import Proof
from cairn_core.scopes import PERSONAL, scope_path
from cairn_memory.imports import actions, store
from cairn_memory.imports.policy import MAX_ADDRESS_CHARS, MAX_CHANGES, MAX_NAMES, Claim, Place, checked_file_key
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of, report_bug

# Any other refusal, such as a role that is too low, would meet every change.
_OF_ONE_CHANGE = (errors.InvalidArgument, errors.SecretDetected, errors.Conflict, errors.InvalidState, errors.NotFound)


def _cursor(typed: str) -> UUID:
    with suppress(ValueError):
        return UUID(typed) if typed else UUID(int=0)
    raise InvalidArgument("`cursor` must be the `next_cursor` of the page before.", field="cursor")


class ImportCalls(Servicer, ImportServiceServicer):
    async def ListInventory(self, request: pb.ListInventoryRequest, context: Context) -> pb.ListInventoryResponse:
        scope = scope_path(request.scope) or PERSONAL
        page = await store.list_inventory(self.session(context), scope, _cursor(request.cursor))
        return to_message(pb.ListInventoryResponse, page)

    async def ListLibraries(self, request: pb.ListLibrariesRequest, context: Context) -> pb.ListLibrariesResponse:
        return pb.ListLibrariesResponse(scopes=await store.list_libraries(self.session(context)))

    async def ListLibraryParts(
        self, request: pb.ListLibraryPartsRequest, context: Context
    ) -> pb.ListLibraryPartsResponse:
        scope, after = scope_path(request.scope) or PERSONAL, _cursor(request.cursor)
        page = await store.list_library_parts(self.session(context), scope, after, request.with_labels)
        return to_message(pb.ListLibraryPartsResponse, page)

    async def GetRevisions(self, request: pb.GetRevisionsRequest, context: Context) -> pb.GetRevisionsResponse:
        require_at_most("revisions", len(request.revisions), MAX_NAMES, "items")
        names = [(parse_id(name.id), name.revision) for name in request.revisions]
        memories, answered = await store.get_revisions(self.session(context), names)
        return to_message(pb.GetRevisionsResponse, {"memories": memories, "answered": answered})

    async def _change(self, asked: pb.ImportChange) -> actions.Change:
        require_at_most("refers_to", len(asked.refers_to), MAX_NAMES, "items")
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
            checked_file_key(asked.file_key),
        )

    async def _apply(self, proof: Proof, scope: str, asked: pb.ImportChange) -> pb.ImportResult:
        try:
            asked.remark = self.intake.note("remark", asked.remark)
            require_at_most("address", len(asked.address), MAX_ADDRESS_CHARS, "characters")
            asked.address = self.intake.note("address", asked.address)
            outcome = await actions.apply_change(self.db, proof, scope, await self._change(asked))
        except actions.Taken as taken:
            return pb.ImportResult(id=str(taken.memory_id), is_taken=True)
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
        require_at_most("changes", len(request.changes), MAX_CHANGES, "items")
        proof, scope = proof_of(context), scope_path(request.scope) or PERSONAL
        claim = Claim(self.intake.note("repository", request.repository), request.commit)
        results = [await self._apply(proof, scope, asked) for asked in request.changes]
        done = [(asked, result) for asked, result in zip(request.changes, results, strict=True) if not result.error]
        own = [parse_id(result.id) for asked, result in done if asked.action in ("update", "adopt")]
        remarks = {UUID(result.review.id): asked.remark for asked, result in done if result.review.id}
        placed = await actions.record_import(self.db, proof, scope, claim, own, remarks) if own or remarks else {}
        if places := {parse_id(one.id): Place(one.position, one.address) for one, _ in done if one.action == "place"}:
            await actions.record_places(self.db, proof, scope, places)
        for result in results:
            if result.review.id:
                result.review.batch_id = str(placed.get(UUID(result.review.id), ""))
        return pb.ApplyImportResponse(results=results)

    async def RecordSync(self, request: pb.RecordSyncRequest, context: Context) -> pb.RecordSyncResponse:
        sync, scope = request.sync, scope_path(request.scope) or PERSONAL
        if not sync.commit:
            raise InvalidArgument("`commit` is required.", field="commit")
        claim = Claim(self.intake.note("repository", sync.repository), sync.commit)
        follows = Claim(claim.repository, request.follows).commit
        await actions.record_sync(self.db, proof_of(context), scope, claim, sync.committed_at_s, follows)
        return pb.RecordSyncResponse()
