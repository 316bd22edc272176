"""Keeps the models that the database lists running, and answers queries with the active one."""

import asyncio
import logging
from dataclasses import dataclass, field, replace

from cairn_core.errors import Unavailable
from cairn_db.database import Database
from cairn_embedder import pinning, policy, store
from cairn_embedder.consumer import follow
from cairn_embedder.models.embedding import Model
from cairn_embedder.models.encoder import Encoder, Vectors
from cairn_embedder.models.local import Reranker
from cairn_embedder.models.remote import RemoteEncoder
from cairn_embedder.settings import Settings
from cairn_runtime.background import backoff_s, in_background, in_daemon_thread, wait_for_event
from cairn_runtime.events import Subscribe, log_failure

_POLL_S = 2.0
_RERANKER_WAIT_S = 12.0
_RELOAD_CAP_S = {"local": 300.0, "ollama": 3.0, "openai": 10.0}
_TURNED_OFF = "models are turned off (CAIRN_EMBEDDER=none)"

log = logging.getLogger(__name__)


class NotLocal(Exception):
    """The model that would answer is a provider's."""


@dataclass(frozen=True)
class QueryVector:
    model_id: int
    vector: Vectors
    floor: float
    background: float
    model: str


@dataclass
class _Slot:
    row: store.ModelRow
    task: asyncio.Task[None] = field(init=False)
    model: Model | None = None
    absence: str = "the model is still loading"
    was_tried: bool = False
    backfill: dict[int, int] | None = None  # the event in each scope that a new model must reach


def _reason(failure: Exception) -> str:
    return failure.message if isinstance(failure, Unavailable) else f"the model failed ({type(failure).__name__})"


class Models:
    """During a model change there are two: the old one answers until the new one has all its vectors."""

    def __init__(self, db: Database, settings: Settings, subscribe: Subscribe) -> None:
        self._db = db
        self._settings = settings
        self._subscribe = subscribe
        self._slots: list[_Slot] = []
        self._reranker: asyncio.Future[Reranker] | None = None
        self._wanted: policy.ModelSpec | None = None
        self._absence = _TURNED_OFF if settings.spec is None else _Slot.absence
        self._listed = asyncio.Event()
        self.first_load_ended = asyncio.Event()

    async def run(self) -> None:
        if (asked := self._settings.spec) is None:
            self.first_load_ended.set()
            return
        try:
            async with in_background(self._register(asked)):  # the stored model answers while another downloads
                while True:
                    try:
                        await self._follow_the_list()
                    except Exception as failure:
                        log_failure("The embedder", failure)
                    await wait_for_event(self._listed, _POLL_S if len(self._slots) == 1 else _POLL_S / 8)
        finally:
            for slot in self._slots:
                slot.task.cancel()
            await asyncio.gather(*(slot.task for slot in self._slots), return_exceptions=True)

    def loaded(self) -> dict[int, Model]:
        return {slot.row.id: slot.model for slot in self._slots if slot.model}

    async def _register(self, asked: policy.ModelSpec) -> None:
        failures = 0
        while True:
            try:
                spec = await self._pinned(await self._kept_model() or asked)
                async with self._db.transaction(None) as tx:
                    await store.want_model(tx, spec)
                self._wanted = spec
                self._listed.set()
                return
            except Exception as failure:
                log_failure("Choosing the model", failure)
                failures += 1
                await asyncio.sleep(backoff_s(failures + 3))

    async def _kept_model(self) -> policy.ModelSpec | None:
        """With no model named, an install keeps its own. A name that never worked, such as a typo, is let go."""
        if self._settings.embedder != "local" or self._settings.embedder_model:
            return None
        session = self._db.session(None)
        for row in await store.list_models(session):
            is_ours = row.is_active and row.spec.provider == "local"
            if is_ours and (row.spec.name == policy.MINILM or await store.has_vectors(session, row.id)):
                return self._settings.spec_of(row.spec.name)
        return None

    async def _pinned(self, spec: policy.ModelSpec) -> policy.ModelSpec:
        """Waits for the model's files."""
        failures = 0
        while True:
            try:
                return await pinning.pinned(self._db.session(None), spec, self._settings)
            except Exception as failure:
                if _reason(failure) != self._absence:
                    log.warning("The model cannot be used for now: %s.", _reason(failure))
                self._absence, failures = _reason(failure), failures + 1
            async with self._db.transaction(None) as tx:
                if not await store.list_models(tx):  # so that the status names it, and counts what waits
                    await store.want_model(tx, replace(spec, revision=""))
            self.first_load_ended.set()
            await asyncio.sleep(backoff_s(failures + 3, _RELOAD_CAP_S["local"]))

    async def _follow_the_list(self) -> None:
        for slot in self._slots:
            if not slot.row.is_active and slot.model and await self._is_backfilled(slot):
                async with self._db.transaction(None) as tx:
                    await store.switch_to(tx, slot.row)
        rows = [row for row in await store.list_models(self._db.session(None)) if not row.spec.lacks_revision]
        running = {(slot.row.id, slot.row.spec): slot for slot in self._slots}
        self._slots = [running.pop(key) if (key := (row.id, row.spec)) in running else self._start(row) for row in rows]
        for slot, row in zip(self._slots, rows, strict=True):
            slot.row = row
        for dropped in running.values():
            dropped.task.cancel()
        if any(slot.was_tried and slot.row.spec == self._wanted for slot in self._slots):
            self.first_load_ended.set()

    async def _is_backfilled(self, slot: _Slot) -> bool:
        """Against a fixed mark, because under steady writes there is always some lag."""
        lags = await store.lagging(self._db.session(None), slot.row.id)
        if slot.backfill is None:
            slot.backfill = {lag.scope_id: lag.last_event for lag in lags}
        return all(lag.done >= slot.backfill.get(lag.scope_id, 0) for lag in lags)

    def _start(self, row: store.ModelRow) -> _Slot:
        slot = _Slot(row)
        slot.task = asyncio.create_task(self._keep(slot))
        return slot

    async def _encoder(self, spec: policy.ModelSpec) -> Encoder:
        settings = self._settings
        if spec.provider == "local":
            return await in_daemon_thread(lambda: pinning.load(spec, settings.cache_dir))
        if spec.provider == "ollama":
            return RemoteEncoder("ollama", spec.name, settings.ollama_url)
        return RemoteEncoder("openai", spec.name, settings.openai_url, settings.openai_api_key.get_secret_value())

    async def _keep(self, slot: _Slot) -> None:
        spec, encoder, failures = slot.row.spec, None, 0
        try:
            while slot.model is None:
                try:
                    encoder = encoder or await self._encoder(spec)
                    model = await Model.calibrated(spec, encoder)
                    await store.set_background(self._db.session(None), slot.row.id, model.background)
                    slot.model = model
                except Exception as failure:
                    if _reason(failure) != slot.absence:
                        log.warning("Search runs in text mode for now: %s.", _reason(failure))
                    slot.absence, failures = _reason(failure), failures + 1
                slot.was_tried = True
                self._listed.set()
                if slot.model is None:
                    await asyncio.sleep(backoff_s(failures + 3, _RELOAD_CAP_S[spec.provider]))
            await follow(self._db, slot.row.id, slot.model, self._subscribe, self._settings.sweep_s)
        finally:
            if encoder:
                await encoder.close()

    async def embed_query(self, text: str, *, only_locally: bool = False) -> QueryVector:
        absence = self._absence
        for slot in self._slots:
            absence = slot.absence
            if model := slot.model:
                if only_locally and model.spec.provider != "local":
                    raise NotLocal
                floor = self._settings.embedder_floor if model.spec == self._wanted else None
                floor = policy.floor_above(model.background) if floor is None else floor
                try:
                    vector = await model.embed_query(text)
                    return QueryVector(slot.row.id, vector, floor, model.background, model.spec.name)
                except Exception as failure:
                    absence = _reason(failure)
        raise Unavailable(absence)

    async def rerank(self, query: str, passages: list[str]) -> list[float]:
        """Loads the reranker on first use, since most instances never ask for it."""
        if self._settings.spec is None:
            raise Unavailable(_TURNED_OFF)
        if self._reranker is None:
            self._reranker = in_daemon_thread(lambda: Reranker(self._settings.reranker_model, self._settings.cache_dir))
        loading = self._reranker
        await asyncio.wait([loading], timeout=_RERANKER_WAIT_S)  # a caller that gives up leaves it loading
        if not loading.done():
            raise Unavailable("the reranker is still loading")
        if isinstance(failure := loading.exception(), Exception):
            self._reranker = None
            raise Unavailable(_reason(failure))
        return await loading.result().score(query, passages)
