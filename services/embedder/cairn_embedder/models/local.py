"""Models that run in this process, on the CPU."""

import asyncio
import os
import sys
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer, Truncation

from cairn_embedder.models.downloads import model_file
from cairn_embedder.models.encoder import Vectors
from cairn_embedder.models.onnx_files import network_file
from cairn_embedder.models.pooling import pool, pooling_of
from cairn_embedder.models.runtime import give_back_memory, load_network

_MAX_PAIR_TOKENS = 320
_DOCUMENT_NICENESS = 5  # behind queries, yet not starved by whatever else the machine runs


def low_priority_thread(name: str, niceness: int) -> ThreadPoolExecutor:
    def lower_priority() -> None:
        if sys.platform == "linux":  # elsewhere a priority belongs to the whole process
            os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), os.nice(0) + niceness)

    return ThreadPoolExecutor(1, name, lower_priority)


_queries = ThreadPoolExecutor(2, "query")
_reranks = ThreadPoolExecutor(min(4, os.cpu_count() or 1), "rerank")
_documents = low_priority_thread("document", _DOCUMENT_NICENESS)


class _LocalModel:
    def __init__(self, model: str, cache_dir: Path, *, first_token_only: bool = False) -> None:
        """Blocks while it downloads."""
        tokenizer = Tokenizer.from_file(str(model_file(model, ["tokenizer.json"])))
        tokenizer.padding = tokenizer.truncation = None  # some models' files set both
        self._tokenizer = tokenizer.compile()
        self._network = load_network(network_file(model, cache_dir, first_token_only=first_token_only))
        del tokenizer
        give_back_memory()


class LocalEncoder(_LocalModel):
    def __init__(self, model: str, cache_dir: Path, max_tokens: int, pooling: str | None = None) -> None:
        self._pooling = pooling or pooling_of(model)
        super().__init__(model, cache_dir, first_token_only=self._pooling == "cls")
        self._truncation = Truncation(max_tokens)

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def _encode(self, text: str) -> Vectors:
        return pool(self._network(self._tokenizer.encode(text, truncation=self._truncation)), self._pooling)

    async def encode(self, texts: Sequence[str], *, is_urgent: bool) -> Vectors:
        loop, threads = asyncio.get_running_loop(), _queries if is_urgent else _documents
        return np.array([await loop.run_in_executor(threads, self._encode, text) for text in texts])

    async def close(self) -> None:
        pass


class Reranker(_LocalModel):
    def _score(self, query: str, passage: str) -> float:
        pair = self._tokenizer.encode((query, passage), truncation=Truncation(_MAX_PAIR_TOKENS))
        return float(self._network(pair)[0])

    async def score(self, query: str, passages: Sequence[str]) -> list[float]:
        loop = asyncio.get_running_loop()
        return await asyncio.gather(*(loop.run_in_executor(_reranks, self._score, query, p) for p in passages))
