"""Builds the schema of a released version, and describes a schema so that two can be compared."""

import re
import subprocess
from importlib.resources import files

from cairn_db.database import connect
from cairn_db.upgrade import migrate, versions
from cairn_server.local.programs import postgres_programs

LAST_MIGRATIONS = {1: "0009_backlog", 2: "0062_facets"}

# What release 2 did before the step of a new role.
ADMISSION = """
GRANT USAGE ON SCHEMA cairn TO {role};
GRANT SELECT ON migrations, migration_steps TO {role};
GRANT EXECUTE ON FUNCTION enter, utc TO {role};
DROP POLICY IF EXISTS {role} ON migration_steps;
CREATE POLICY {role} ON migration_steps FOR SELECT TO {role} USING (true);
"""


async def build_released(url, version):
    """In an empty database, as that release's `migrate` left it."""
    async with await connect(url) as sql:
        await sql.execute(files("cairn_db").joinpath("bootstrap.sql").read_bytes())
        await sql.execute(migrate._SQL["become_owner"] + migrate._SQL["create_ledger"])
        for migration in versions.known_migrations():
            if migration.name > LAST_MIGRATIONS[version]:
                break
            top, *parts = re.split(r"^-- step: (.*)\n", migration.sql, flags=re.MULTILINE)
            await sql.execute(top)
            await sql.execute("INSERT INTO migrations VALUES (%s, %s)", [migration.name, migration.checksum])
            for number, (heading, text) in enumerate(zip(parts[::2], parts[1::2], strict=True), 1):
                kind, _, subject = heading.partition(" ")
                service = subject if kind == "role" else None
                if service:
                    await sql.execute(ADMISSION.format(role=f"cairn_{service}"))
                if kind != "backfill":
                    await sql.execute(text)
                done = "INSERT INTO migration_steps VALUES (%s, %s, %s, NULL, now())"
                await sql.execute(done, [migration.name, number, service])


def described(url):
    """Each statement of pg_dump's, in no order."""
    command = [postgres_programs() / "pg_dump", "--schema-only", "--dbname", url]
    dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    statements = set()
    for part in re.split(r"^--\n-- (?:Name: .*|PostgreSQL database dump complete)\n--\n", dump, flags=re.MULTILINE)[
        1:-1
    ]:
        statements.update(part.strip().splitlines() if part.strip().startswith(("GRANT", "REVOKE")) else [part.strip()])
    return statements
