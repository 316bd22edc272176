"""The search terms of a memory's passages, as the table passage_postings holds them."""

import struct
from collections import Counter, defaultdict
from collections.abc import Sequence

from cairn_core.text.analysis import TITLE_WEIGHT, count_terms
from cairn_core.text.passages import Passage

# A place is 32 bits: the passage's number, then its length, then the term's count in it.
LENGTH_BITS = 10
COUNT_BITS = 6


def passage_postings(title: str, passages: Sequence[Passage]) -> dict[int, bytes]:
    """Each term's places. `title` is the memory's own title, which leads every passage."""
    places: defaultdict[int, list[int]] = defaultdict(list)
    headed: dict[str, tuple[Counter[int], int]] = {}
    for number, passage in enumerate(passages):
        if passage.section not in headed:
            headed[passage.section] = count_terms((passage.headings(title), TITLE_WEIGHT))
        (counts, length), (heading_counts, heading_length) = count_terms((passage.text, 1)), headed[passage.section]
        place = (number << LENGTH_BITS | min(length + heading_length, 2**LENGTH_BITS - 1)) << COUNT_BITS
        for term, count in (counts + heading_counts).items():
            places[term].append(place | min(count, 2**COUNT_BITS - 1))
    return {term: struct.pack(f">{len(found)}I", *found) for term, found in places.items()}
