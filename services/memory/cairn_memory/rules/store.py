"""Reading the rules in reach, and keeping their counts."""

import json
from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_memory.notes.policy.replies import first_that_fit
from cairn_memory.rules.policy import MAX_USAGE_ROWS, PAGE_BYTES, PAGE_RULES, Cursor

_SQL = load_queries(__file__)


async def list_rules(session: Session, known: str, after: Cursor | None) -> Row:
    """Returns the fields of the gRPC message ListRulesResponse."""
    (page,) = await session.rows(
        _SQL["list_rules"],
        known="" if after else known,
        after_time=after and after.created_at,
        after_id=after and after.id,
        limit=PAGE_RULES,
        max_bytes=PAGE_BYTES,
    )
    if after:
        page["version"] = after.version
    if page.pop("has_more"):
        last = page["results"][-1]
        page["next_cursor"] = str(Cursor(page["version"], datetime.fromisoformat(last["created_at"]), UUID(last["id"])))
    return page | {"unchanged": not after and page["version"] == known}


async def add_rule_counts(session: Session, counts: Sequence[Row], request_id: str) -> None:
    await session.rows(_SQL["add_rule_counts"], counts=json.dumps(counts), request_id=request_id)


async def expire_rule_counts(session: Session) -> None:
    await session.rows(_SQL["expire_rule_counts"])


async def get_rule_usage(session: Session, weeks: int) -> Row:
    """Returns the fields of the gRPC message GetRuleUsageResponse."""
    rows = await session.rows(_SQL["get_rule_usage"], weeks=weeks, limit=MAX_USAGE_ROWS)
    total = max((row.pop("total") for row in rows), default=0)
    results = first_that_fit(rows)
    return {"results": results, "omitted": total - len(results)}
