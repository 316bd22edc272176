"""Search over gRPC."""

from dataclasses import dataclass, replace

from cairn_api.v1 import search_pb2 as pb
from cairn_api.v1 import search_pb2_grpc
from cairn_core.briefs import MAX_SEEN
from cairn_core.errors import InvalidArgument, require_at_most, require_one_of
from cairn_core.proofs import Proof
from cairn_core.scopes import scope_path
from cairn_core.search_sizes import BREADTH
from cairn_core.text.validation import UNSTORABLE, require_storable
from cairn_core.times import parse_time
from cairn_core.vocabulary import NOTE_KINDS, SEARCH_MODES, STATUSES, TRUST_LEVELS
from cairn_db.database import Database
from cairn_runtime.filters import Filter, read_filter
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context, proof_of
from cairn_runtime.settings import Limits
from cairn_search import actions, builtin_skills, recall, store
from cairn_search.embedder_client import Embedder, NotLocal
from cairn_search.ranking.paths import read_paths

_DEFAULT_HITS = 10


@dataclass
class SearchService(search_pb2_grpc.SearchServiceServicer):
    db: Database
    embedder: Embedder
    limits: Limits
    breadth: int = BREADTH

    def _limit(self, asked: int) -> int:
        require_at_most("limit", asked, self.limits.max_hits, "hits")
        return max(asked, 0) or min(_DEFAULT_HITS, self.limits.max_hits)

    def _text(self, field: str, text: str) -> str:
        require_at_most(field, len(text), self.limits.max_query_chars, "characters")
        return UNSTORABLE.sub(" ", text).strip()

    async def _filter(self, request: pb.SearchRequest, proof: Proof) -> Filter:
        wanted = read_filter(request.filter, self.limits)
        plain = store.Narrowed(**vars(wanted))
        status = require_one_of("status", request.status or "any", (*STATUSES, "any"))
        narrowed = replace(
            plain,
            author=require_storable("author", request.author.strip().lower()),
            since=parse_time("since", request.since),
            status="any" if status == "active" and not request.include_inactive else status,
            max_trust=require_one_of("max_trust", request.max_trust or plain.max_trust, TRUST_LEVELS),
        )
        if wanted.scope and (request.only_named_scope or request.descendants):
            around = (wanted.scope, not request.only_named_scope, request.descendants)
            scope_ids = await store.scopes_around(self.db.session(proof), *around)
            # A session that names a scope cannot read below it.
            narrowed = replace(narrowed, scope="" if request.descendants else wanted.scope, scope_ids=scope_ids)
        return wanted if narrowed == plain else narrowed

    async def Search(self, request: pb.SearchRequest, context: Context) -> pb.SearchResponse:
        require_at_most("offset", request.offset, actions.MOST_HITS, "hits")
        if not (query := self._text("query", request.query)):
            raise InvalidArgument("`query` is blank. To browse without one, use memory_list.", field="query")
        asked = actions.Search(
            query,
            await self._filter(request, proof_of(context)),
            request.include_inactive,
            self._limit(request.limit),
            require_one_of("mode", request.mode or SEARCH_MODES[0], SEARCH_MODES),
            max(request.offset, 0),
            self.breadth,
        )
        answer = await builtin_skills.search(self.db, self.embedder, proof_of(context), asked)
        return to_message(pb.SearchResponse, vars(answer))

    async def Recall(self, request: pb.RecallRequest, context: Context) -> pb.RecallResponse:
        require_at_most("seen", len(request.seen), MAX_SEEN, "items")
        task, paths = self._text("task", request.task), read_paths(request.paths)
        if not (task or paths):
            raise InvalidArgument("`task` is blank. Say what you are about to do.", field="task")
        if request.unasked and not request.filter.min_trust:
            request.filter.min_trust = TRUST_LEVELS[-1]
        wanted = replace(read_filter(request.filter, self.limits), kinds=list(NOTE_KINDS))
        seen = frozenset(request.seen)
        asked = recall.Recall(task, paths, wanted, seen, request.max_chars, request.unasked, self.breadth)
        recalled = await recall.recall(self.db, self.embedder, proof_of(context), asked)
        return to_message(pb.RecallResponse, vars(recalled))

    async def FindSimilar(self, request: pb.FindSimilarRequest, context: Context) -> pb.FindSimilarResponse:
        asked = (scope_path(request.scope), request.title, request.body, request.except_id, self._limit(request.limit))
        embedder, proof = replace(self.embedder, is_unscanned=request.is_unscanned), proof_of(context)
        try:
            if request.by_meaning:
                results, degraded = await actions.find_similar_meaning(self.db, embedder, proof, *asked), ""
            else:
                results, degraded = await actions.find_similar(self.db, embedder, proof, *asked)
        except NotLocal:
            return pb.FindSimilarResponse(is_too_early=True)
        return to_message(pb.FindSimilarResponse, {"results": results, "degraded": degraded})
