"""What a database needs before and after it is restored."""

from dataclasses import dataclass, field
from importlib.resources import files

from cairn_core.errors import SetupError
from cairn_db.database import Database, connect
from cairn_db.operator import removals
from cairn_db.queries import load_queries

_SQL = load_queries(__file__, "recovery.sql")


async def prepare_for_dump(superuser_url: str) -> None:
    """Prepares an empty database for a restore.

    It adds what a dump leaves out: the roles, and the database's own privileges.
    """
    async with await connect(superuser_url) as connection:
        await connection.execute(files("cairn_db").joinpath("bootstrap.sql").read_bytes())
        await connection.execute(_SQL["drop_empty_schema"])


async def after_restore(db: Database) -> None:
    """Ends every credential, since a backup cannot know which were revoked later (promise 5)."""
    async with db.transaction(None) as tx:
        for step in (
            "void_connections",
            "void_credentials",
            "void_sign_in_links",
            "suspend_passkeys",
            "doubt_refresh_tokens",
            "record_restore",
        ):
            await tx.rows(_SQL[step])


@dataclass(frozen=True)
class Repeated:
    """The removals that were repeated, or why the former database could not be used."""

    done: dict[str, list[str]] = field(default_factory=dict)
    obstacle: str = ""


async def catch_up(db: Database, former_url: str) -> Repeated:
    """Repeats the removals that the former database has recorded. Call it after `after_restore`."""
    try:
        return Repeated(await removals.repeat_removals(db, await removals.read_former(former_url)))
    except SetupError as obstacle:
        return Repeated(obstacle=str(obstacle))
