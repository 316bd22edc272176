"""An embedding model, whatever its provider."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from cairn_embedder import policy
from cairn_embedder.models.encoder import Encoder, TooLong, Vectors

_SMALLEST_SPLIT_CHARS = 32
_MARKER_TOKENS = 2


async def _unit_vectors(encoder: Encoder, prefix: str, texts: Sequence[str], *, is_urgent: bool) -> Vectors:
    vectors = await encoder.encode([prefix + text for text in texts], is_urgent=is_urgent)
    if vectors.ndim != 2 or not vectors.size or not np.isfinite(vectors).all():
        raise ValueError("the model returned something that is not a vector")
    unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
    return unit


@dataclass(frozen=True)
class Model:
    spec: policy.ModelSpec
    encoder: Encoder
    dimensions: int
    background: float

    @classmethod
    async def calibrated(cls, spec: policy.ModelSpec, encoder: Encoder) -> "Model":
        questions = await _unit_vectors(encoder, spec.query_prefix, policy.UNRELATED_QUESTIONS, is_urgent=True)
        statements = await _unit_vectors(encoder, spec.document_prefix, policy.UNRELATED_STATEMENTS, is_urgent=True)
        return cls(spec, encoder, questions.shape[1], max(0.0, float((questions @ statements.T).mean())))

    async def _vectors(self, prefix: str, texts: Sequence[str], *, is_urgent: bool) -> Vectors:
        vectors = await _unit_vectors(self.encoder, prefix, texts, is_urgent=is_urgent)
        if vectors.shape[1] != self.dimensions:
            raise ValueError(f"the model returned {vectors.shape[1]} dimensions, not {self.dimensions}")
        return vectors

    async def embed_query(self, text: str) -> Vectors:
        try:
            vector: Vectors = (await self._vectors(self.spec.query_prefix, [text], is_urgent=True))[0]
        except TooLong:
            if len(text) <= _SMALLEST_SPLIT_CHARS:
                raise
            return await self.embed_query(policy.halves(text)[0])
        return vector

    async def embed_passages(self, passages: Sequence[tuple[str, str]]) -> tuple[Vectors, list[int]]:
        """Takes headings and texts. Gives a vector for each chunk, and the number of its passage."""
        count = self.encoder.count_tokens
        budget = self.spec.chunk_tokens - _MARKER_TOKENS - count(self.spec.document_prefix)
        chunked = await asyncio.to_thread(lambda: [policy.chunk(*passage, count, budget) for passage in passages])
        numbers = [number for number, chunks in enumerate(chunked) for _ in chunks]
        with suppress(TooLong):  # a provider takes many at once
            chunks = [chunk for chunks in chunked for chunk in chunks]
            return await self._vectors(self.spec.document_prefix, chunks, is_urgent=False), numbers
        parts = [await self._embed_chunks(chunks) for chunks in chunked]
        return np.concatenate(parts), [number for number, part in enumerate(parts) for _ in part]

    async def _embed_chunks(self, chunks: Sequence[str]) -> Vectors:
        try:
            return await self._vectors(self.spec.document_prefix, chunks, is_urgent=False)
        except TooLong:
            if len(chunks) > 1:
                parts = [[chunk] for chunk in chunks]
            elif len(chunks[0]) > _SMALLEST_SPLIT_CHARS:
                parts = [[half] for half in policy.halves(chunks[0]) if half.strip()]
            else:
                raise
        return np.concatenate([await self._embed_chunks(part) for part in parts])
