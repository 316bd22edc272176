"""Copies a command's output to our own, with secrets masked."""

import os
import select
import time
from contextlib import suppress
from dataclasses import dataclass
from math import inf

from cairn_cli.secrets.masking import Masker

_CHUNK_BYTES = 65536
_PAUSE_S = 1.0  # after which a letter or two are no longer held back
_ECHO_S = 0.03  # the same, for what the user has just typed
_IDLE_S = 0.25
_LINGER_S = 1.0  # for the last words of what the command left running
_LAST_READS = 32  # enough to empty any pipe or terminal


@dataclass
class Moments:
    typed_at: float = -inf
    ended_at: float = inf


def write_all(descriptor: int, data: bytes) -> None:
    while data:
        try:
            data = data[os.write(descriptor, data) :]
        except BlockingIOError:
            select.select([], [descriptor], [])


def read_chunk(descriptor: int) -> bytes:
    """Returns no bytes at the end of the output, which a terminal reports as an error."""
    select.select([descriptor], [], [])
    with suppress(OSError):
        return os.read(descriptor, _CHUNK_BYTES)
    return b""


@dataclass
class Output:
    source: int
    childs_end: int
    target: int
    masker: Masker
    is_cut_off: bool = False
    failure: str = ""

    def _copy(self, moments: Moments) -> None:
        read_at, reads_left = time.monotonic(), _LAST_READS
        while reads_left:
            is_late = time.monotonic() > moments.ended_at + _LINGER_S
            if select.select([self.source], [], [], _ECHO_S if self.masker.can_release else _IDLE_S)[0]:
                if not (chunk := read_chunk(self.source)):
                    return
                write_all(self.target, self.masker.feed(chunk))
                read_at, reads_left = time.monotonic(), reads_left - is_late
            elif is_late:
                break
            elif self.masker.can_release and (
                read_at - moments.typed_at < _IDLE_S or time.monotonic() - read_at > _PAUSE_S
            ):
                write_all(self.target, self.masker.release())
        self.is_cut_off = True

    def carry(self, moments: Moments) -> None:
        try:
            self._copy(moments)
            write_all(self.target, self.masker.release())
        except OSError as failure:
            self.failure = "" if isinstance(failure, BrokenPipeError) else str(failure.strerror)
            os.close(self.source)  # so that the command learns it too, as it would under `| head`
            self.source = -1
