"""Evidence and repeats, over gRPC."""

import asyncio
import re

from cairn_api.v1 import learning_pb2 as pb
from cairn_api.v1.learning_pb2_grpc import LearningServiceServicer
from cairn_core import learning
from cairn_core.errors import InvalidArgument, require_at_most
from cairn_core.scopes import scope_path
from cairn_core.text.validation import require_storable
from cairn_core.times import parse_time
from cairn_db.database import Row
from cairn_memory.learning import store
from cairn_memory.notes.policy.lifecycle import parse_id
from cairn_memory.servicer import Servicer
from cairn_runtime.rows import to_message
from cairn_runtime.rpc import Context

_LINK = re.compile(r"https?://[!-~]+")
_MAX_COMMENTS_A_DAY = 10_000


def _link(field: str, url: str) -> str:
    require_at_most(field, len(url), learning.MAX_LINK_CHARS, "characters in a link")
    if not _LINK.fullmatch(url):
        raise InvalidArgument(f"A link in `{field}` must start with http:// or https://, in plain ASCII.", field=field)
    return url


def _repeat(repeat: pb.Repeat) -> Row:
    require_at_most("repeats", repeat.comments, _MAX_COMMENTS_A_DAY, "comments on one day")
    if not (day := parse_time("repeats", repeat.day)) or repeat.comments < 1:
        raise InvalidArgument("Each of `repeats` needs a `day` and at least one comment.", field="repeats")
    return {"id": str(parse_id(repeat.id)), "day": day.date().isoformat(), "comments": repeat.comments}


class LearningCalls(Servicer, LearningServiceServicer):
    def _masked(self, field: str, text: str, max_chars: int) -> str:
        """Masks credentials in a text. It is not refused, since the sender did not write it."""
        require_at_most(field, len(text), max_chars, "characters in one text")
        for secret in self.intake.scanner.secrets_in(require_storable(field, text)):
            text = text.replace(secret, "***")
        return text

    async def MaskSecrets(self, request: pb.MaskSecretsRequest, context: Context) -> pb.MaskSecretsResponse:
        require_at_most("texts", len(request.texts), learning.MAX_TEXTS, "items")
        await self.session(context).rows("SELECT")  # refuses a credential that has ended
        texts = (self._masked("texts", text, learning.MAX_TEXT_CHARS) for text in request.texts)
        return pb.MaskSecretsResponse(texts=await asyncio.to_thread(lambda: list(texts)))

    async def SetEvidence(self, request: pb.SetEvidenceRequest, context: Context) -> pb.SetEvidenceResponse:
        require_at_most("links", len(request.links), learning.MAX_LINKS, "items")
        require_at_most("quotes", len(request.quotes), learning.MAX_QUOTES, "items")
        links = list(dict.fromkeys(_link("links", url) for url in request.links))
        if not links or request.pulls < 1:
            raise InvalidArgument("Evidence needs `links`, and `pulls` of at least 1.", field="links")
        quotes = [
            {
                "url": _link("quotes", quote.url),
                "text": self._masked("quotes", quote.text, learning.MAX_QUOTE_CHARS),
                "path": self._masked("quotes", quote.path, learning.MAX_QUOTE_CHARS),
            }
            for quote in request.quotes
        ]
        urls = "\n".join([*links, *(quote["url"] for quote in quotes)])
        await asyncio.to_thread(self.intake.scanner.refuse_secrets, {"links": urls})
        await store.set_evidence(self.session(context), parse_id(request.id), links, quotes, request.pulls)
        return pb.SetEvidenceResponse()

    async def GetEvidence(self, request: pb.GetEvidenceRequest, context: Context) -> pb.GetEvidenceResponse:
        return to_message(pb.GetEvidenceResponse, await store.get_evidence(self.session(context), parse_id(request.id)))

    async def ListProposals(self, request: pb.ListProposalsRequest, context: Context) -> pb.ListProposalsResponse:
        session = self.session(context, scope_path(request.scope))
        page = await store.list_proposals(session, parse_id(request.cursor) if request.cursor else None)
        return to_message(pb.ListProposalsResponse, page)

    async def SetRepeats(self, request: pb.SetRepeatsRequest, context: Context) -> pb.SetRepeatsResponse:
        require_at_most("repeats", len(request.repeats), learning.MAX_REPEATS, "items")
        await store.set_repeats(self.session(context), list(map(_repeat, request.repeats)))
        return pb.SetRepeatsResponse()

    async def ListRepeats(self, request: pb.ListRepeatsRequest, context: Context) -> pb.ListRepeatsResponse:
        rows = await store.list_repeats(self.session(context, scope_path(request.scope)))
        return to_message(pb.ListRepeatsResponse, {"results": rows})
