"""Reports the backlogs and the dead letters. The database must be open as its owner."""

from cairn_core.text.analysis import ANALYZER_VERSION
from cairn_db.database import Database, Row
from cairn_db.queries import load_queries

_SQL = load_queries(__file__, "status.sql")


async def status(db: Database) -> Row:
    (row,) = await db.session(None).rows(_SQL["status"], analyzer=ANALYZER_VERSION)
    return row


async def list_dead_letters(db: Database) -> list[Row]:
    return await db.session(None).rows(_SQL["list_dead_letters"])


async def replay_dead_letters(db: Database) -> int:
    return int(await db.session(None).value(_SQL["replay_dead_letters"]))
