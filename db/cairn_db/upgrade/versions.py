"""The migrations that this release holds, and how a database compares with them.

A migration's file starts with what runs in the upgrade's one transaction. Each line `-- step: KIND` opens a part
that runs after it; `steps.py` has the kinds.
"""

import re
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import psycopg
from psycopg.rows import DictRow

from cairn_core.errors import SetupError

_STEP_LINE = re.compile(r"^-- step:(.*)\n", re.MULTILINE)
_STEP_HEADING = re.compile(r"index|once|backfill \w+\.\w+|role [a-z]+")


@dataclass(frozen=True)
class Step:
    migration: str
    number: int
    kind: str
    subject: str  # a backfill's table.column, or the service that a role is for
    sql: str

    @property
    def service(self) -> str | None:
        return self.subject if self.kind == "role" else None


@dataclass(frozen=True)
class Migration:
    name: str
    sql: str

    @property
    def checksum(self) -> str:
        return sha256(self.sql.encode()).hexdigest()

    @property
    def transactional_sql(self) -> str:
        return _STEP_LINE.split(self.sql)[0]

    @property
    def steps(self) -> list[Step]:
        _, *parts = _STEP_LINE.split(self.sql)
        steps = []
        for number, (heading, sql) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
            if not _STEP_HEADING.fullmatch(heading.strip()):
                raise SetupError(
                    f"Step {number} of {self.name} must be `index`, `once`, `backfill TABLE.COLUMN` or `role SERVICE`."
                )
            kind, _, subject = heading.strip().partition(" ")
            steps.append(Step(self.name, number, kind, subject, sql))
        return steps


@cache
def known_migrations() -> list[Migration]:
    paths = sorted((Path(__file__).parents[1] / "migrations").glob("*.sql"))
    return [Migration(path.stem, path.read_text(encoding="utf-8")) for path in paths]


def known_steps() -> list[Step]:
    return [step for migration in known_migrations() for step in migration.steps]


def later_services() -> list[str]:
    """Those whose roles came after the first release, so that a database may be without them."""
    return list(dict.fromkeys(step.service for step in known_steps() if step.service))


async def unfinished_steps(connection: psycopg.AsyncConnection[DictRow]) -> list[Step]:
    """Of this release, whose migrations must all be applied."""
    if not (known := known_steps()):
        return []
    cursor = await connection.execute("SELECT migration, number FROM cairn.migration_steps WHERE done_at IS NULL")
    unfinished = {(row["migration"], row["number"]) async for row in cursor}
    return [step for step in known if (step.migration, step.number) in unfinished]


async def applied_migrations(connection: psycopg.AsyncConnection[DictRow]) -> dict[str, str]:
    """Each applied migration's checksum, by name."""
    exists = await connection.execute("SELECT FROM pg_tables WHERE schemaname = 'cairn' AND tablename = 'migrations'")
    if not exists.rowcount:
        return {}
    cursor = await connection.execute("SELECT name, checksum FROM cairn.migrations")
    return {row["name"]: row["checksum"] async for row in cursor}


def pending_migrations(applied: dict[str, str]) -> list[Migration]:
    known = {migration.name: migration.checksum for migration in known_migrations()}
    for name, checksum in applied.items():
        if name not in known:
            raise SetupError(
                f"This data was written by a newer Cairn (it has the migration {name}), "
                "and was left untouched: upgrade Cairn to open it."
            )
        if known[name] != checksum:
            raise SetupError(f"The migration {name} differs from the one that this database was built with.")
    return [migration for migration in known_migrations() if migration.name not in applied]
