"""Creates the services' database logins, for a command that starts them all from one administrator's URL."""

import hmac

import psycopg
from psycopg import sql
from psycopg.conninfo import make_conninfo

from cairn_core.errors import SetupError
from cairn_db.database import Connection, connect
from cairn_db.readiness import SERVICES


async def _provision(connection: Connection, admin_url: str, key: bytes, service: str) -> str:
    name = f"cairn_{service}_{hmac.new(key, b'name', 'sha256').hexdigest()[:10]}"
    password = hmac.new(key, service.encode(), "sha256").hexdigest()
    if not (await connection.execute("SELECT FROM pg_roles WHERE rolname = %s", [name])).rowcount:
        # Sent as a verifier, so the password is in no server log.
        verifier = connection.pgconn.encrypt_password(password.encode(), name.encode(), b"scram-sha-256")
        await connection.execute(
            sql.SQL("CREATE ROLE {} LOGIN PASSWORD {} IN ROLE {}").format(
                sql.Identifier(name), verifier.decode(), sql.Identifier(f"cairn_{service}")
            )
        )
    return make_conninfo(admin_url, user=name, password=password, dbname=connection.info.dbname)


async def provision_logins(admin_url: str, key: bytes) -> dict[str, str]:
    """Returns each service's URL. Names and passwords are derived from the key, so two instances never collide."""
    async with await connect(admin_url) as connection:
        try:
            return {service: await _provision(connection, admin_url, key, service) for service in SERVICES}
        except psycopg.errors.InsufficientPrivilege:
            raise SetupError(
                "The user in CAIRN_DATABASE_URL must be able to create a login for each service."
            ) from None
