"""Compares one text with its nearest notes."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from cairn_embedder.comparing import rules
from cairn_embedder.comparing.store import Neighbour, Text

Odds = Callable[[str, str], Awaitable[tuple[float, float]]]


async def suspect(odds: Odds, text: Text, neighbours: Sequence[Neighbour]) -> list[tuple[Neighbour, rules.Suspicion]]:
    """A pending edit has no vectors, so its neighbours are those of the text that it would replace."""
    least = rules.least_closeness(max((each.closeness for each in neighbours), default=0))
    if not (near := [each for each in neighbours if each.closeness >= least]):
        return []
    new, found = await asyncio.to_thread(rules.read, text.title, text.body), []
    for neighbour in near:
        old = await asyncio.to_thread(rules.read, neighbour.title, neighbour.body)
        pairs = await asyncio.to_thread(rules.closest_pairs, new, old, neighbour.closeness, is_estimate=text.is_pending)
        if suspicion := rules.judge(new, old, [(pair, await odds(pair.old.text, pair.new.text)) for pair in pairs]):
            found.append((neighbour, suspicion))
    return found
