"""What waits, and what the workers gave up on. The database must be open as its owner."""

from cairn_db.database import Database, Row
from cairn_db.operator.mirrors import add_mirror as add_mirror
from cairn_db.operator.mirrors import list_mirrors as list_mirrors
from cairn_db.operator.mirrors import remove_mirror as remove_mirror
from cairn_db.operator.mirrors import resume_mirror as resume_mirror
from cairn_db.operator.purge import purge as purge
from cairn_db.queries import load_queries

_SQL = load_queries(__file__, "status.sql")


async def status(db: Database) -> Row:
    (row,) = await db.session(None).rows(_SQL["status"])
    return row


async def list_dead_letters(db: Database) -> list[Row]:
    return await db.session(None).rows(_SQL["list_dead_letters"])


async def replay_dead_letters(db: Database) -> int:
    return int(await db.session(None).value(_SQL["replay_dead_letters"]))
