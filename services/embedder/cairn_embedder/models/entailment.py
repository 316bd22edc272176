"""A natural language inference model: does one text follow from another, contradict it, or neither?

Its vocabulary is large. To keep it small in memory, the words' rows stay on disk, and it has a tokenizer of
its own, which takes 3 MB where the library's takes 116.
"""

import asyncio
import json
import mmap
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cairn_core.errors import Unavailable
from cairn_embedder.models.downloads import model_file
from cairn_embedder.models.encoder import Vectors
from cairn_embedder.models.local import low_priority_thread
from cairn_embedder.models.onnx_files import built_network
from cairn_embedder.models.runtime import give_back_memory, open_session

_LABELS = ("contradiction", "entailment", "neutral")
_MARKER_TOKENS = 3
_UNKNOWN_SCORE = -100.0
_NICENESS = 10
_SUREST = 10.0  # in log odds: more than such a model ever gives


def _hashes(pieces: Iterable[str]) -> NDArray[np.int64]:
    """Hashes their UTF-8. A string's own hash is that of its bytes in memory, which "on" shares with "湯"."""
    return np.array([hash(piece.encode()) for piece in pieces])


class Unigram:
    """SentencePiece's rule: of all the ways to cut a word into pieces, take the one whose scores add up highest."""

    def __init__(self, tokenizer_file: Path) -> None:
        model = json.loads(tokenizer_file.read_bytes())["model"]
        self._unknown: int = model["unk_id"]
        self._scores = np.array([score for _, score in model["vocab"]]).data
        self._longest = max(len(piece) for piece, _ in model["vocab"])
        hashes = _hashes(piece for piece, _ in model["vocab"])
        self._numbers = hashes.argsort()
        self._hashes = hashes[self._numbers]

    def ids(self, pieces: Sequence[str]) -> list[int]:
        """Pieces are known by their hashes, since a dict of them all would take 20 MB."""
        hashes = _hashes(pieces)
        places = self._hashes.searchsorted(hashes) % len(self._hashes)
        found: list[int] = np.where(self._hashes[places] == hashes, self._numbers[places], self._unknown).tolist()
        return found

    def _word(self, word: str) -> list[int]:
        parts = [
            word[start : start + size + 1]
            for start in range(len(word))
            for size in range(min(self._longest, len(word) - start))
        ]
        ids = dict(zip(parts, self.ids(parts), strict=True))
        best: list[tuple[float, list[int]]] = [(0, [])]
        for end in range(1, len(word) + 1):
            starts = range(max(0, end - self._longest), end)
            ways = [(start, found) for start in starts if (found := ids[word[start:end]]) > self._unknown]
            score, start, piece = max(
                [(best[start][0] + self._scores[piece], start, piece) for start, piece in ways]
                or [(best[-1][0] + _UNKNOWN_SCORE, end - 1, self._unknown)],
                key=lambda way: way[0],
            )
            best.append((score, [*best[start][1], piece]))
        return best[-1][1]

    def encode(self, text: str) -> list[int]:
        return [piece for word in unicodedata.normalize("NFKC", text).split() for piece in self._word(f"▁{word}")]


class EntailmentModel:
    def __init__(self, model: str, cache_dir: Path) -> None:
        """Blocks while it downloads."""
        config = json.loads(model_file(model, ["config.json"]).read_bytes())
        places = {label.lower(): int(place) for place, label in config.get("id2label", {}).items()}
        if config.get("model_type") != "deberta-v2" or places.keys() != set(_LABELS):
            raise Unavailable(f"the model {model} is no DeBERTa-v3 with the labels {', '.join(_LABELS)}")
        self._order = [places[label] for label in _LABELS]
        self._room = config["position_buckets"] // 2 - _MARKER_TOKENS
        network = built_network(model, "deberta", cache_dir)
        self._session = open_session(network)
        with network.with_suffix(".words").open("rb") as file:
            self._mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._words = np.frombuffer(self._mapping, np.float16).reshape(-1, config["hidden_size"])
        self._tokenizer = Unigram(model_file(model, ["tokenizer.json"]))
        self._thread = low_priority_thread("entailment", _NICENESS)
        give_back_memory()

    def _feeds(self, one: str, other: str) -> list[dict[str, Vectors]]:
        first, second = self._tokenizer.encode(one), self._tokenizer.encode(other)
        first = first[: max(self._room // 2, self._room - len(second))]
        second = second[: self._room - len(first)]
        start, end = self._tokenizer.ids(["[CLS]", "[SEP]"])
        rows = self._words[[[start, *first, end, *second, end], [start, *second, end, *first, end]]]
        self._mapping.madvise(mmap.MADV_DONTNEED)
        return [{"words": way[None].astype(np.float32)} for way in rows]

    async def odds(self, one: str, other: str, bars: tuple[float, float]) -> tuple[float, float] | None:
        """The log odds of a contradiction and of an entailment, each the mean of both directions.

        None as soon as neither can reach its bar, which spares most runs.
        """
        loop, feeds = asyncio.get_running_loop(), await asyncio.to_thread(self._feeds, one, other)
        ways = np.full((len(feeds), 2), _SUREST)
        for way, feed in zip(ways, feeds, strict=True):
            if (ways.mean(axis=0) <= bars).all():
                return None
            # The slow thread runs as little Python as can be: others would wait for it while it held the interpreter.
            run = await loop.run_in_executor(self._thread, self._session.run, None, feed)
            against, entailed, neutral = run[0][0][self._order]
            way[:] = against - np.logaddexp(entailed, neutral), entailed - np.logaddexp(against, neutral)
        return float(ways[:, 0].mean()), float(ways[:, 1].mean())
