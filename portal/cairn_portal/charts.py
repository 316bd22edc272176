"""Lays out a bar or line chart for the macros of layout/charts.html.

Places are percentages, so a chart fills any width and its text is never stretched.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

_STEPS = 4  # at most, between the axis's ends, unless they lie on both sides of 0
_BARS_SHARE = 0.8  # of a label's width
_LEAST_HEIGHT = 1.5  # so that a small value does not look like none

Values = Sequence[float | None]


@dataclass(frozen=True)
class Mark:
    """One value, as a point at `x` and `y`, and as a bar."""

    label: str
    value: float
    x: float
    y: float
    left: float
    top: float
    width: float
    height: float


@dataclass(frozen=True)
class Chart:
    labels: Sequence[str]
    ticks: list[float]  # evenly spaced, the highest first
    series: dict[str, list[Mark | None]]  # one for each label; None leaves a gap


def _ticks(values: Sequence[float]) -> list[float]:
    """Round numbers that span the values and 0. Whole values get whole ticks."""
    low, high = min([0, *values]), max([0, *values])
    rough = max((high - low) / _STEPS, 1 if all(value == int(value) for value in values) else 0)
    unit = 10.0 ** math.floor(math.log10(rough))
    step = next(unit * size for size in (1, 2, 5, 10) if unit * size >= rough)
    bottom = math.floor(low / step)
    return [number * step for number in range(max(math.ceil(high / step), bottom + 1), bottom - 1, -1)]


def lay_out(labels: Sequence[str], series: Mapping[str, Values]) -> Chart:
    ticks = _ticks([value for values in series.values() for value in values if value is not None])

    def y_of(value: float) -> float:
        return 100 * (ticks[0] - value) / (ticks[0] - ticks[-1])

    def mark(number: int, place: int, value: float) -> Mark:
        slot = 100 / len(labels)
        x, y, width = slot * (place + 0.5), y_of(value), slot * _BARS_SHARE / len(series)
        left = x - slot * _BARS_SHARE / 2 + number * width
        height = max(abs(y - y_of(0)), _LEAST_HEIGHT) if value else 0
        top = y_of(0) - height if value > 0 else y_of(0)
        return Mark(labels[place], value, *(round(share, 2) for share in (x, y, left, top, width, height)))

    marks = {
        name: [None if value is None else mark(number, place, value) for place, value in enumerate(values)]
        for number, (name, values) in enumerate(series.items())
    }
    return Chart(labels, ticks, marks)
