"""A token bucket for each key."""

import fcntl
import mmap
import os
import struct
import time
from collections.abc import Callable, Hashable
from hashlib import blake2b

from cachetools import LRUCache

from cairn_runtime.replica import this

Bucket = tuple[float, float]  # the calls that it held, and when
Take = Callable[[Bucket | None], tuple[Bucket, float]]

_SLOT = struct.Struct("Qdd")  # a key's hash, and its bucket
_ROW_BYTES = 8 * _SLOT.size
_ROWS = 16_384


class _OwnBuckets:
    def __init__(self) -> None:
        self._buckets: LRUCache[Hashable, Bucket] = LRUCache(100_000)

    def apply(self, key: Hashable, take: Take) -> float:
        self._buckets[key], wait_s = take(self._buckets.get(key))
        return wait_s


class _SharedBuckets:
    """In a file that all of a replica's processes map. A full row forgets the key that called longest ago."""

    def __init__(self, file: int, name: str) -> None:
        os.ftruncate(file, _ROWS * _ROW_BYTES)
        self._file, self._name, self._table = file, name, mmap.mmap(file, _ROWS * _ROW_BYTES)

    def apply(self, key: Hashable, take: Take) -> float:
        hashed = int.from_bytes(blake2b(repr((self._name, key)).encode(), digest_size=8).digest())
        row = hashed % _ROWS * _ROW_BYTES
        fcntl.lockf(self._file, fcntl.LOCK_EX, _ROW_BYTES, row)
        try:
            slots = list(_SLOT.iter_unpack(self._table[row : row + _ROW_BYTES]))
            place = min(range(len(slots)), key=lambda at: (slots[at][0] != hashed, slots[at][2]))
            bucket, wait_s = take(slots[place][1:] if slots[place][0] == hashed else None)
            _SLOT.pack_into(self._table, row + place * _SLOT.size, hashed, *bucket)
        finally:
            fcntl.lockf(self._file, fcntl.LOCK_UN, _ROW_BYTES, row)
        return wait_s


class RateLimit:
    def __init__(self, per_second: float, burst: int | None = None, name: str = "") -> None:
        """A rate of 0 turns it off. One that has a name counts the calls of all of a replica's processes."""
        self._per_second = per_second
        self._burst = burst or max(1.0, 4 * per_second)
        self._buckets = _SharedBuckets(this.shared_file, name) if name and this.processes > 1 else _OwnBuckets()

    def _take(self, bucket: Bucket | None) -> tuple[Bucket, float]:
        now = time.monotonic()
        calls, since = bucket or (self._burst, now)
        calls = min(self._burst, calls + (now - since) * self._per_second)
        return ((calls, now), (1 - calls) / self._per_second) if calls < 1 else ((calls - 1, now), 0)

    def wait_s(self, key: Hashable) -> float:
        """Takes one call and returns 0, or returns how long until one is free."""
        return self._buckets.apply(key, self._take) if self._per_second else 0
