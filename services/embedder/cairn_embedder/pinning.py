"""Stores with the vectors which weights made them, so that other weights never add to them or search them."""

import logging
from dataclasses import replace
from pathlib import Path

from cairn_core.errors import Unavailable
from cairn_db.database import Session
from cairn_embedder import store
from cairn_embedder.models import revisions
from cairn_embedder.models.embedding import Model
from cairn_embedder.models.local import LocalEncoder
from cairn_embedder.models.pooling import pooling_of
from cairn_embedder.policy import ModelSpec
from cairn_embedder.settings import Settings
from cairn_runtime.background import in_daemon_thread

_LOST = "lost"  # the revision of vectors whose weights had changed before they were pinned
_SAME_BACKGROUND = 0.005  # processors round differently

log = logging.getLogger(__name__)


def load(spec: ModelSpec, cache_dir: Path) -> LocalEncoder:
    """Blocks while it downloads."""
    if spec.revision == _LOST or (spec.is_folder and revisions.folder_digest(spec.name) != spec.revision):
        raise Unavailable(f"the model {spec.name} no longer has the weights that made its vectors")
    return LocalEncoder(spec.source, cache_dir, spec.chunk_tokens, spec.pooling)


async def _pin_old_vectors(session: Session, row: store.ModelRow, cache_dir: Path) -> None:
    """Earlier releases stored no revision. The background that they measured tells whether the weights are the same."""
    revision = await in_daemon_thread(lambda: revisions.revision_before_pinning(row.spec.name))
    spec = replace(row.spec, revision=revision)
    if (background := await store.background(session, row.id)) is not None:
        model = await Model.calibrated(spec, await in_daemon_thread(lambda: load(spec, cache_dir)))
        if abs(model.background - background) > _SAME_BACKGROUND:
            spec = replace(spec, revision=_LOST)
    await store.set_spec(session, row, spec)


async def pinned(session: Session, spec: ModelSpec, settings: Settings) -> ModelSpec:
    """A local model with its revision and pooling. Stored vectors of the same weights become that model's."""
    for row in await store.list_models(session):
        try:
            if row.spec.lacks_revision:
                await _pin_old_vectors(session, row, settings.cache_dir)
        except Unavailable as absence:
            if row.spec.name == spec.name:
                raise
            log.warning("The former model cannot answer meanwhile: %s.", absence.message)
    if spec.provider != "local":
        return spec

    rows = await store.list_models(session)
    known = [row for row in rows if row.spec.name == spec.name and row.spec.revision not in ("", _LOST)]
    stored = known[-1].spec.revision if known else ""
    spec = replace(
        spec, revision=await in_daemon_thread(lambda: revisions.revision_of(spec.name, spec.revision, stored))
    )
    spec = replace(spec, pooling=settings.embedder_pooling or await in_daemon_thread(lambda: pooling_of(spec.source)))
    old = known[0].spec if known and not spec.is_folder else spec
    is_other_commit = old != spec and replace(old, revision=spec.revision) == spec
    if is_other_commit and await in_daemon_thread(lambda: revisions.has_same_weights(old.source, spec.source)):
        await store.set_spec(session, known[0], spec)
    return spec
