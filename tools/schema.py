"""Writes today's schema to db/schema, from a database that it migrates. With --check, fails if those files are stale.

An object goes to the file named after the migration that first made it, and a table takes its indexes, triggers,
policies and grants along. The comments come from the migrations, since PostgreSQL does not keep them.
"""

import asyncio
import re
import sys
import tempfile
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cairn_core.data_folder import DataFolder
from cairn_db.database import Row, Session, Transaction, connect
from cairn_db.queries import load_queries
from cairn_db.upgrade.migrate import migrate
from cairn_db.upgrade.versions import known_migrations
from cairn_server.local.postgres import owned_postgres

FOLDER = Path(__file__).parents[1] / "db" / "schema"

_SQL = load_queries(__file__, "schema.sql")
_HEADING = "-- Today's schema, for reading. `make schema` generates it from db/cairn_db/migrations.\n"
_WIDTH = 120


def _definitions(found: Row) -> Iterator[tuple[str, re.Match[str]]]:
    """Each migration that defines it, with the comment above and, for a table, the lines of its columns."""
    pattern = rf"^(?P<comment>(?:--.*\n)*)CREATE (?:OR REPLACE |UNLOGGED )?{found['kind']} {found['name']}\b"
    for migration in known_migrations():
        for match in re.finditer(rf"{pattern}.*\n(?P<columns>(?: .*\n)*)", migration.sql, re.MULTILINE):
            yield migration.name, match


def _wrapped(statement: str) -> str:
    """For what PostgreSQL prints on one line, however long."""
    return "\n".join(
        textwrap.fill(line, _WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False)
        for line in statement.splitlines()
    )


async def _table(session: Session, table: Row, source: str) -> str:
    remarks = dict(re.findall(r"^  (\w+) .*?(  -- .*)$", source, re.MULTILINE))
    parts = await session.rows(_SQL["table_parts"], oid=table["oid"])
    lines = [
        _wrapped(f"  {part['sql']}{',' if part is not parts[-1] else ''}") + remarks.get(part["name"], "")
        for part in parts
    ]
    attached = [_wrapped(row["sql"]) for row in await session.rows(_SQL["attached"], oid=table["oid"])]
    return "\n".join([f"{table['sql']} (", *lines, f"){table['options']};", *attached])


async def _described(session: Session, found: Row) -> tuple[str, str]:
    """Its subject, and its text."""
    definitions = list(_definitions(found))
    names = list(dict.fromkeys(name for name, _ in definitions))
    comments = [re.sub(r"^-- step:.*\n", "", match["comment"], flags=re.MULTILINE) for _, match in definitions]
    text = next(filter(None, reversed(comments)), "")
    if len(names) > 1:
        text += f"-- Last defined in {names[-1]}.\n"
    if found["kind"] == "TABLE":
        text += await _table(session, found, "".join(match["columns"] for _, match in definitions))
    else:
        text += found["sql"] if found["is_verbatim"] else _wrapped(found["sql"])
    for grant in await session.rows(_SQL["grants"], oid=found["oid"], kind=found["kind"], name=found["name"]):
        text += f"\n{_wrapped(grant['sql'])}"
    return names[0].partition("_")[2] if names else "upgrades", text


async def generate(url: str) -> dict[str, str]:
    """Each file's text, by name, from a migrated database."""
    subjects = defaultdict(list)
    async with await connect(url) as connection:
        await connection.execute("SET search_path = cairn, public")
        session = Transaction(connection)
        for found in await session.rows(_SQL["objects"]):
            subject, text = await _described(session, found)
            subjects[subject].append(text)
    return {f"{subject}.sql": "\n\n".join([_HEADING.strip(), *texts]) + "\n" for subject, texts in subjects.items()}


def stale_files(wanted: dict[str, str], folder: Path = FOLDER) -> list[str]:
    present = {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*.sql")}
    return sorted(name for name in wanted.keys() | present.keys() if wanted.get(name) != present.get(name))


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="cairn-schema-") as data, owned_postgres(DataFolder(Path(data))) as url:
        asyncio.run(migrate(url))
        wanted = asyncio.run(generate(url))
    stale = stale_files(wanted)
    if stale and "--check" in sys.argv:
        sys.exit(f"db/schema differs from the migrations in {', '.join(stale)}: run `make schema`.")
    FOLDER.mkdir(exist_ok=True)
    for name in stale:
        if name in wanted:
            (FOLDER / name).write_text(wanted[name], encoding="utf-8")
        else:
            (FOLDER / name).unlink()


if __name__ == "__main__":
    main()
