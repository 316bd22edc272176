"""Prints the progress of a long step on standard error."""

import sys
import time
from typing import TypeVar

Item = TypeVar("Item")

_EVERY_S = 3


class Progress:
    def __init__(self, step: str, total: int = 0) -> None:
        self._step, self._total, self._done, self._said_at = step, total, 0, time.monotonic()
        self._said = ""

    def counting(self, items: list[Item]) -> list[Item]:
        self._done += len(items)
        if time.monotonic() > self._said_at + _EVERY_S:
            self.end()
        return items

    def end(self) -> None:
        line = f"{self._step}: {self._done:,}{f' of {self._total:,}' if self._total else ''}"
        if line != self._said:
            print(line, file=sys.stderr)
        self._said, self._said_at = line, time.monotonic()
