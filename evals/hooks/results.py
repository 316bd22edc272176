"""The table that the evaluation prints."""

from collections.abc import Sequence
from typing import NamedTuple

from evals.metrics import mean_and_interval


class Outcome(NamedTuple):
    has_arrived: bool
    chars: int


def print_heading(subject: str) -> None:
    columns = (subject, "By", "Arrived", "Characters: mean", "most", "Silent on another's work")
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)


def print_row(name: str, way: str, outcomes: Sequence[Outcome], silences: Sequence[bool] = ()) -> None:
    sizes = [outcome.chars for outcome in outcomes]
    cells = [
        "{:.0%} ({:.0%}-{:.0%})".format(*mean_and_interval([outcome.has_arrived for outcome in outcomes])),
        f"{sum(sizes) / len(sizes):,.0f}",
        f"{max(sizes):,}",
        f"{sum(silences) / len(silences):.0%}" if silences else "-",
    ]
    print(f"| {name} | {way} | {' | '.join(cells)} |", flush=True)
