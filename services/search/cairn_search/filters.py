"""Which memories a filter lets through."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cairn_db.database import Session
from cairn_runtime.filters import Filter
from cairn_search import store
from cairn_search.ranking.bm25 import Keys, Postings
from cairn_search.ranking.hybrid import QueryVector

_CHECKED = 2  # for each unit of the root of the memories' number, where checking and listing cost about the same
_LEAST_CHECKED = 400
_RESCORED = (2, 4)  # the least and the most, for each candidate by meaning


@dataclass
class FilterCheck:
    """In a vast search, what passes may be too much to list. So the best matches are checked one by one, and only a
    filter that stops nearly all of them is listed."""

    session: Session
    wanted: Filter
    postings: Postings
    listed: Keys | None = None

    @property
    def is_unlisted(self) -> bool:
        return self.wanted.narrows and self.listed is None

    @property
    def most_checked(self) -> int:
        return max(round(_CHECKED * math.sqrt(self.postings.documents)), _LEAST_CHECKED)

    async def list_all(self) -> Keys:
        if self.listed is None:
            self.listed = await store.read_passing(self.session, self.wanted)
        return self.listed

    async def count(self, most: int) -> int:
        keys = await store.read_passing(self.session, self.wanted, most) if self.listed is None else self.listed
        return min(keys.size, most)

    async def first(self, ordered: Keys, count: int) -> Keys:
        """Of those that pass."""
        current = ordered[~np.isin(ordered, self.postings.unwanted)]
        if self.is_unlisted and current.size:
            return await store.first_passing(self.session, self.wanted, current.tolist(), count)
        return (current if self.listed is None else current[np.isin(current, self.listed)])[:count]

    async def allows(self, keys: Keys) -> NDArray[np.bool_]:
        return np.isin(keys, await self.first(keys, len(keys)))

    async def nearest(self, vector: QueryVector, walked: Keys, count: int) -> Keys:
        """By their sketches, enough to choose `count` from. `walked` has each chunk's memory, the nearest first."""
        least, most = (share * count for share in _RESCORED)
        memories = walked[np.sort(np.unique(walked, return_index=True)[1])]
        if not self.wanted.narrows:
            return memories[: max(count, np.unique(walked[:most]).size)]
        if self.is_unlisted and (passing := await self.first(memories[: self.most_checked], most)).size >= least:
            return passing
        current = np.setdiff1d(await self.list_all(), self.postings.unwanted)
        if current.size > self.most_checked and (passing := await self.first(memories, most)).size >= least:
            return passing
        return await store.nearest_among(self.session, vector, current.tolist(), most)
