"""Takes secrets out of a stream of bytes, however it is cut into chunks."""

import json
import os
from base64 import b64encode
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

MASK = b"***"

_SHORTEST_PIECE = 8  # a shorter line or encoding, such as a JSON file's "}", gives nothing away and is everywhere
_MOST_RELEASED = 3


def _spellings(value: str) -> Iterator[bytes]:
    """Yields the forms in which programs print a value: whole, by line, with CRLF, in JSON, in a URL, in base64."""
    whole = os.fsencode(value)
    yield from (whole.strip(), whole.strip().replace(b"\n", b"\r\n"))
    pieces = [line.strip() for line in whole.splitlines()]
    pieces += [os.fsencode(json.dumps(value, ensure_ascii=is_ascii)[1:-1]) for is_ascii in (True, False)]
    pieces += [quote(whole).encode(), quote(whole, safe="").encode(), quote_plus(whole).encode()]
    for before in range(
        3
    ):  # as in a Basic header, where a user's name shifts it. Only whole groups are the value's own
        aligned = whole[before:]
        pieces.append(b64encode(aligned[: len(aligned) // 3 * 3]))
    pieces.append(b64encode(whole))
    yield from (piece for piece in pieces if len(piece) >= _SHORTEST_PIECE)


def _places(text: bytes, part: bytes, start: int = 0) -> Iterator[int]:
    while (start := text.find(part, start)) >= 0:
        yield start
        start += 1


class Masker:
    """Passes output on at once, and holds back only an ending that may be the start of a secret."""

    def __init__(self, values: Iterable[str]) -> None:
        self._secrets = {spelling for value in values for spelling in _spellings(value) if spelling}
        self._ending = b""
        self._done = 0  # how much of the ending was passed on already, as itself or as a mask
        self._is_in_mask = False

    def _undecided_from(self, text: bytes) -> int:
        starts = (
            start
            for secret in self._secrets
            for start in _places(text, secret[:1], max(len(text) - len(secret) + 1, 0))
            if secret.startswith(memoryview(text)[start:])
        )
        return min(starts, default=len(text))

    def _pass_on(self, text: bytes, until: int, kept_from: int) -> bytes:
        found = sorted((start, start + len(secret)) for secret in self._secrets for start in _places(text, secret))
        parts, done = [], self._done
        for start, end in found:
            if start <= until and end > done:
                if start >= done or not self._is_in_mask:  # secrets that overlap share one mask
                    parts += [text[done:start], MASK]
                done, self._is_in_mask = end, True
        if until > done:
            parts.append(text[done:until])
            done, self._is_in_mask = until, False
        self._ending, self._done = text[kept_from:], done - kept_from
        return b"".join(parts)

    def feed(self, chunk: bytes) -> bytes:
        text = self._ending + chunk
        undecided = self._undecided_from(text)
        return self._pass_on(text, undecided, undecided)

    @property
    def can_release(self) -> bool:
        """Whether the held bytes are too few to give anything away, such as one typed letter."""
        size = len(self._ending)
        lengths = (len(secret) for secret in self._secrets if secret.startswith(self._ending))
        return self._done < size <= _MOST_RELEASED and 4 * size <= min(lengths)

    def release(self) -> bytes:
        """Passes on the held bytes. If they do turn out to start a secret, the rest of it is still masked."""
        return self._pass_on(self._ending, len(self._ending), 0)
