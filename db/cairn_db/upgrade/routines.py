"""Replaces a database's functions, views, triggers, policies and grants with those of the files in `routines`."""

from collections.abc import Mapping

from psycopg import sql

from cairn_db.database import Connection
from cairn_db.queries import load_queries
from cairn_db.readiness import SERVICES

_SQL = load_queries(__file__, "routines.sql")


async def replace_routines(connection: Connection, files: Mapping[str, str]) -> None:
    """Drops all routines and creates them again, so one that was removed from a file is gone.

    Call it in the upgrade's transaction.
    """
    services = sql.Literal([f"cairn_{service}" for service in SERVICES])
    for name in ("clear", "protect"):
        await connection.execute(sql.SQL(_SQL[name]).format(services=services))
    for name, text in files.items():
        try:
            await connection.execute(text)
        except Exception as failure:
            failure.add_note(f"In the routines of {name}.sql")
            raise
