"""Rebuilds the search terms that an older analyzer made, a revision at a time, while writes and searches go on."""

import asyncio
from itertools import count

from cairn_core.text.analysis import ANALYZER_VERSION, analyze_revision
from cairn_db.database import Database, Session
from cairn_runtime.background import backoff_s
from cairn_runtime.events import log_failure

_STALE = """
SELECT scope_id, memory_id, number, title, body, tags, anchors, files::text FROM revisions
WHERE analyzer < %(analyzer)s::smallint ORDER BY analyzer LIMIT 100
"""
_REPLACE = """
SELECT replace_terms(%(scope_id)s, %(memory_id)s, %(number)s, %(analyzer)s,
                     %(terms)s::bigint[], %(counts)s::smallint[], %(length)s)
"""


async def refresh_terms(session: Session) -> int:
    """Rebuilds outdated terms, and returns how many revisions it did. Call it outside a transaction."""
    done = 0
    while stale := await session.rows(_STALE, analyzer=ANALYZER_VERSION):
        for row in stale:
            files = await session.value("SELECT searched_bytes(%(files)s::jsonb)", **row) if row["files"] else []
            texts = (row["title"], row["body"], row["tags"], row["anchors"], files)
            terms = await asyncio.to_thread(analyze_revision, *texts)
            await session.rows(
                _REPLACE, **row, analyzer=ANALYZER_VERSION, terms=terms.keys, counts=terms.counts, length=terms.length
            )
        done += len(stale)
    await session.rows("SELECT finish_terms(%(analyzer)s)", analyzer=ANALYZER_VERSION)
    return done


async def finish_refreshing(db: Database) -> None:
    """Rebuilds the terms that the migration left. The embedder calls it."""
    for failures in count(1):
        try:
            await refresh_terms(db.session(None))
            return
        except Exception as failure:
            log_failure("Rebuilding search terms", failure)
            await asyncio.sleep(backoff_s(failures, cap_s=60))
