"""Cuts texts into passages and embeds them. It catches up with texts that were stored or embedded whole."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence

from cairn_core.errors import Unavailable
from cairn_core.text.passage_terms import passage_postings
from cairn_core.text.passages import Passage, is_plain, split
from cairn_core.text.titles import own_title
from cairn_db.database import Database, Session
from cairn_embedder import store
from cairn_embedder.models.embedding import Model
from cairn_runtime.events import log_failure

_CLAIMED = 4
_POLL_S = 1.5

log = logging.getLogger(__name__)


async def cut(session: Session, text: store.Text) -> list[Passage]:
    """Stores the passages too, unless that is done. Their words are then found, whatever becomes of the model."""
    passages = split(text.body) if is_plain(text.body) else await asyncio.to_thread(split, text.body)
    if text.is_uncut and len(passages) == 1:
        await store.store_passages(session, text, [], {})
    elif text.is_uncut:
        postings = await asyncio.to_thread(passage_postings, own_title(text.title, text.body), passages)
        await store.store_passages(session, text, passages, postings)
    return passages


async def embed(session: Session, model_id: int, model: Model, text: store.Text, passages: Sequence[Passage]) -> None:
    title = own_title(text.title, text.body)
    if len(passages) == 1:
        vectors, _ = await model.embed_passages([(title, text.body)])
        await store.store_vectors(session, model_id, text, vectors)
    else:
        vectors, numbers = await model.embed_passages([(each.headings(title), each.text) for each in passages])
        await store.store_vectors(session, model_id, text, vectors, numbers)


async def _catch_up(session: Session, text: store.Text, stale: Sequence[int], models: Mapping[int, Model]) -> None:
    passages = await cut(session, text)
    for model_id in stale if len(passages) > 1 else ():
        if model_id in models:
            await embed(session, model_id, models[model_id], text, passages)
    if not models:
        await store.release_uncut(session, text)


async def keep_cutting(db: Database, loaded: Callable[[], Mapping[int, Model]]) -> None:
    """Runs with or without a model. A text that fails comes up again later, and holds up no other."""
    session = db.session(None)
    while True:
        claimed = []
        try:
            claimed = await store.claim_uncut(session, _CLAIMED, can_embed=bool(loaded()))
            for text, stale in claimed:
                try:
                    await _catch_up(session, text, stale, loaded())
                except Unavailable:
                    for each, _ in claimed:
                        await store.release_uncut(session, each)
                    raise
                except Exception as failure:
                    log.warning("Memory %s has no passages yet: %s", text.memory_id, type(failure).__name__)
        except Exception as failure:
            log_failure("Cutting passages", failure)
            claimed = []
        if not claimed:
            await asyncio.sleep(_POLL_S)
