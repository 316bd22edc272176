"""Repeats, in a restored database, the revocations and deletions that were made after the backup.

They are read from the former database. That something is missing there proves nothing, since the former database may be
older than the backup. So each step needs two things: a log entry that the backup does not have, and the former
database's last state. No step adds access or text.
"""

from dataclasses import dataclass

import psycopg

from cairn_core.errors import SetupError
from cairn_db.database import Database, Transaction, connect
from cairn_db.operator.mirrors import end_mirror
from cairn_db.queries import load_queries
from cairn_db.upgrade.versions import has_table

_SQL = load_queries(__file__, "removals.sql")
_TABLES = (
    "scopes",
    "principals",
    "grants",
    "passkeys",
    "passkey_rules",
    "webhooks",
    "mirrors",
    "listening_scopes",
    "retention",
)
_STEPS = {
    "delete_scopes": "Deleted scopes",
    "purge_memories": "Purged memories",
    "purge_rows": "Purged rows",
    "disable_principals": "Disabled users and agents",
    "pause_users": "Paused users",
    "end_invitations": "Closed to invitations",
    "revoke_grants": "Revoked grants",
    "lower_grants": "Lowered grants",
    "withdraw_approvals": "Withdrew approvals",
    "end_memories": "Ended memories",
    "unpin_memories": "Unpinned memories",
    "remove_passkeys": "Removed passkeys",
    "require_passkeys": "Required passkeys",
    "remove_webhooks": "Removed webhooks",
    "drop_questions": "Stopped keeping questions",
}


@dataclass(frozen=True)
class Former:
    """The former database's rows, by table. They are JSON, so any release's schema can supply them."""

    rows: dict[str, str]


async def read_former(url: str) -> Former:
    """Reads the former database, which may be a standby. Raises SetupError, with the cause, if it cannot be read."""
    try:
        async with await connect(url) as connection, connection.transaction():
            await connection.execute(_SQL["begin_reading"])
            tx, rows = Transaction(connection), dict.fromkeys(_TABLES, "[]")
            for table in _TABLES:
                if await has_table(connection, table):
                    rows[table] = await tx.value(_SQL["read_table"].format(table=table))
            for name in ("audit", "log_ends", "events", "memories"):
                rows[name] = await tx.value(_SQL[f"read_{name}"])
            return Former(rows)
    except psycopg.Error as failure:
        raise SetupError(f"Reading it failed: {failure.diag.message_primary or type(failure).__name__}.") from None


async def repeat_removals(db: Database, former: Former) -> dict[str, list[str]]:
    """Returns what was done, and to what. The database must be open as its owner, and have its restore recorded."""
    async with db.transaction(None) as tx:
        await tx.rows(_SQL["allow_any_plan"])
        (history,) = await tx.rows(_SQL["compare_histories"], **former.rows)
        if history.pop("is_same"):
            raise SetupError("It is the restored database itself.")
        if not history.pop("is_related"):
            raise SetupError("It belongs to another installation.")
        known, done = former.rows | history, {}
        for step, words in _STEPS.items():
            done[words] = [row["subject"] for row in await tx.rows(_SQL[step], **known)]
        mirrors = await tx.rows(_SQL["removed_mirrors"], **known)
        for mirror in mirrors:
            await end_mirror(tx, mirror["id"])
        done["Removed mirrors"] = [mirror["remote"] for mirror in mirrors]
    return {words: sorted(subjects) for words, subjects in done.items() if subjects}
