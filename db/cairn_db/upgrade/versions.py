"""The migrations and routines that this release holds, and how a database compares with them.

Each line `-- step: KIND` in a migration opens a part that runs later than its top; `steps.py` has the kinds.
"""

import re
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import psycopg
from psycopg.rows import DictRow

from cairn_core.errors import SetupError
from cairn_core.text.analysis import ANALYZER_VERSION

_FOLDER = Path(__file__).parents[1]
_STEP_LINE = re.compile(r"^-- step:(.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Step:
    kind: str
    subject: str  # a backfill's table.column
    sql: str
    done_to: str | None = None  # the last key of a backfill that was cut short


@dataclass(frozen=True)
class Migration:
    name: str
    sql: str

    @property
    def checksum(self) -> str:
        return sha256(self.sql.encode()).hexdigest()

    @property
    def holds_routines(self) -> bool:
        """Whether it defines routines. The migrations of releases 1 and 2 do, and each builds on those before it."""
        return self.name < "0063"

    @property
    def top(self) -> str:
        return _STEP_LINE.split(self.sql)[0]

    @property
    def steps(self) -> list[Step]:
        _, *parts = _STEP_LINE.split(self.sql)
        steps = []
        for heading, sql in zip(parts[::2], parts[1::2], strict=True):
            kind, _, subject = heading.strip().partition(" ")
            if kind != "once" and not self.holds_routines:
                raise SetupError(f"Each step of {self.name} must be `once`: an index or a backfill needs no step.")
            steps.append(Step(kind, subject, sql))
        return steps


def _read(folder: str) -> dict[str, str]:
    paths = sorted((_FOLDER / folder).rglob("*.sql"), key=lambda path: path.name)
    return {path.stem: path.read_text(encoding="utf-8") for path in paths}


@cache
def known_migrations() -> list[Migration]:
    return [Migration(name, text) for name, text in _read("migrations").items()]


@cache
def known_routines() -> dict[str, str]:
    """Each file's text by its name, in the order in which they are applied."""
    return _read("routines")


def known_version() -> str:
    """A digest of all that a service and its database must agree on."""
    texts = [*(migration.sql for migration in known_migrations()), *known_routines().values(), str(ANALYZER_VERSION)]
    return sha256("\0".join(texts).encode()).hexdigest()[:16]


async def has_table(connection: psycopg.AsyncConnection[DictRow], name: str) -> bool:
    found = await connection.execute("SELECT FROM pg_tables WHERE schemaname = 'cairn' AND tablename = %s", [name])
    return bool(found.rowcount)


async def has_known_version(connection: psycopg.AsyncConnection[DictRow]) -> bool:
    if not await has_table(connection, "schema_version"):
        return False
    found = await connection.execute("SELECT FROM cairn.schema_version WHERE digest = %s", [known_version()])
    return bool(found.rowcount)


async def refuse_newer(connection: psycopg.AsyncConnection[DictRow]) -> None:
    if await has_table(connection, "migrations"):
        applied = {row["name"] async for row in await connection.execute("SELECT name FROM cairn.migrations")}
        if unknown := applied - {migration.name for migration in known_migrations()}:
            raise SetupError(
                f"This data was written by a newer Cairn (it has the migration {min(unknown)}), "
                "and was left untouched: upgrade Cairn to open it."
            )


async def pending_migrations(connection: psycopg.AsyncConnection[DictRow]) -> list[Migration]:
    """Returns the migrations to apply, or refuses a database that this release cannot upgrade.

    It needs the owner's role.
    """
    await refuse_newer(connection)
    pending = {migration.name: migration for migration in known_migrations()}
    async for row in await connection.execute("SELECT name, checksum FROM cairn.migrations"):
        if pending.pop(row["name"]).checksum != row["checksum"]:
            raise SetupError(f"The migration {row['name']} differs from the one that this database was built with.")
    return list(pending.values())
