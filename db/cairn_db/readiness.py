"""Checks a database login and the schema before a service uses them."""

import psycopg
from psycopg.rows import DictRow

from cairn_core.errors import SetupError
from cairn_db.upgrade.versions import has_known_version, refuse_newer
from cairn_runtime.replica import NotYet

SERVICES = ("identity", "memory", "search", "embedder", "mirror", "comparer", "notifier")

_NOT_MIGRATED = "The database lacks a migration, or has another release's routines: run `cairn admin migrate` first."
# Every role that the login is or can become. The predefined pg_ roles reach files and programs.
_REACHABLE_ROLES = """
SELECT rolname, rolsuper OR rolbypassrls OR rolcreaterole OR rolreplication OR rolname = 'cairn_owner'
       OR rolname ~ '^pg_(read|write|execute)_(all_data|server)' AS can_bypass
FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER') ORDER BY rolname = session_user DESC
"""


async def require_ready(connection: psycopg.AsyncConnection[DictRow], service: str) -> None:
    """Raises NotYet for a problem that a migration will fix, and SetupError for any other."""
    if (await connection.execute("SELECT WHERE pg_is_in_recovery()")).rowcount:
        raise NotYet("PostgreSQL is a standby, or still recovering: Cairn needs the primary.")
    has_schema = (await connection.execute("SELECT FROM pg_namespace WHERE nspname = 'cairn'")).rowcount
    roles = await (await connection.execute(_REACHABLE_ROLES)).fetchall()
    others = {f"cairn_{other}" for other in SERVICES if other != service}
    advice = f"give it a login that is a member of cairn_{service} alone"
    for role in roles:
        if role["can_bypass"] or role["rolname"] in others:
            raise SetupError(
                f"The {service} service will not start: through the role {role['rolname']} "
                f"it could bypass row-level security, so {advice}."
            )
    if not has_schema:  # the first migration also makes the services' roles
        raise NotYet(_NOT_MIGRATED)
    if f"cairn_{service}" not in {role["rolname"] for role in roles}:
        raise SetupError(f"The {service} service has the wrong database role: {advice}.")
    try:
        await refuse_newer(connection)
        if not await has_known_version(connection):
            raise NotYet(_NOT_MIGRATED)
    except psycopg.errors.InsufficientPrivilege:  # the role was made after the last migration ran
        raise NotYet(_NOT_MIGRATED) from None


async def require_operator(connection: psycopg.AsyncConnection[DictRow]) -> None:
    try:
        await connection.execute("SET ROLE cairn_owner")
    except psycopg.errors.InvalidParameterValue:  # no such role yet
        raise SetupError(_NOT_MIGRATED) from None
    except psycopg.errors.InsufficientPrivilege:
        raise SetupError("The operator's commands need a database login that is a member of cairn_owner.") from None
    if not await has_known_version(connection):
        await refuse_newer(connection)
        raise SetupError(_NOT_MIGRATED)
