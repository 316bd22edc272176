"""How many calls the services behind a gateway can take at once, learnt from how long they take."""

import math
import time
from collections.abc import Callable

_ROUND_CALLS = 16
_FEWEST_CALLS = 4  # where they are slow, a round ends by the clock
_ROUND_S = 0.5
_REST_S = 2  # after a wider window proved too wide


class Window:
    """Doubles while calls wait and more at once makes them no slower. It stops growing only at saturation."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.size = 1
        self.unloaded_s = 0.0  # a typical call's time with no other beside it
        self.round = 0  # a call counts only for the round in which it began
        self._clock = clock
        self._logs: list[float] = []
        self._began = self._rests_until = clock()
        self._was_full = self._has_grown = False

    def record(self, its_round: int, seconds: float, others_wait: bool, slowdown_allowed: float) -> None:
        if its_round != self.round:
            return
        self._logs.append(math.log(max(seconds, 1e-6)))  # so that one long call does not decide
        self._was_full |= others_wait
        is_late = len(self._logs) >= _FEWEST_CALLS and self._clock() - self._began > _ROUND_S
        if is_late or len(self._logs) >= max(_ROUND_CALLS, 2 * self.size):
            self._resize(math.exp(sum(self._logs) / len(self._logs)), slowdown_allowed)
            self.round, self._logs, self._began, self._was_full = self.round + 1, [], self._clock(), False

    def _resize(self, typical_s: float, slowdown_allowed: float) -> None:
        self.unloaded_s = typical_s if self.size == 1 else min(self.unloaded_s, typical_s)
        room = slowdown_allowed * self.unloaded_s / typical_s
        if room < 1:
            self.size = max(1, int(self.size * room))
            if self._has_grown:
                self._rests_until = self._clock() + _REST_S
        self._has_grown = room >= 1 and self._was_full and self._clock() >= self._rests_until
        if self._has_grown:
            self.size *= 2
