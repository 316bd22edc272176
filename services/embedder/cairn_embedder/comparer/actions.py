"""Compares one text with its nearest notes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from cairn_embedder.comparer import policy
from cairn_embedder.comparer.store import Neighbour, Text

Odds = Callable[[str, str, tuple[float, float]], Awaitable[tuple[float, float] | None]]


async def suspect(odds: Odds, text: Text, neighbours: Sequence[Neighbour]) -> list[tuple[Neighbour, policy.Suspicion]]:
    """A pending edit has no vectors, so its neighbours are those of the text that it would replace."""
    least = policy.least_closeness(max((each.closeness for each in neighbours), default=0))
    if not (near := [each for each in neighbours if each.closeness >= least]):
        return []
    new, found = await asyncio.to_thread(policy.read, text.title, text.body), []
    for neighbour in near:
        old = await asyncio.to_thread(policy.read, neighbour.title, neighbour.body)
        pairs = await asyncio.to_thread(
            policy.closest_pairs, new, old, neighbour.closeness, is_estimate=text.is_pending
        )
        answers = [(pair, await odds(pair.old.text, pair.new.text, policy.bars(pair, new, old))) for pair in pairs]
        if suspicion := policy.judge(new, old, [(pair, answer) for pair, answer in answers if answer]):
            found.append((neighbour, suspicion))
    return found
