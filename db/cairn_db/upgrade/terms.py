"""Rebuilds the search terms that an older analyzer made, a revision at a time, while writes and searches go on."""

import asyncio

from cairn_core.text.analysis import ANALYZER_VERSION, analyze_revision
from cairn_db.database import Session

_STALE = """
SELECT scope_id, memory_id, number, title, body, tags, anchors FROM revisions
WHERE analyzer < %(analyzer)s::smallint ORDER BY analyzer LIMIT 100
"""
_REPLACE = """
SELECT replace_terms(%(scope_id)s, %(memory_id)s, %(number)s, %(analyzer)s,
                     %(terms)s::bigint[], %(counts)s::smallint[], %(length)s)
"""


async def refresh_terms(session: Session) -> int:
    """For the owner, outside a transaction. Returns how many revisions it did."""
    done = 0
    while stale := await session.rows(_STALE, analyzer=ANALYZER_VERSION):
        for row in stale:
            terms = await asyncio.to_thread(analyze_revision, row["title"], row["body"], row["tags"], row["anchors"])
            await session.rows(
                _REPLACE, **row, analyzer=ANALYZER_VERSION, terms=terms.keys, counts=terms.counts, length=terms.length
            )
        done += len(stale)
    return done
