"""Runs the OAuth statements on the session that it is given. Of a secret, only its hash is stored."""

from dataclasses import asdict
from datetime import timedelta
from typing import Any

from cairn_core.proofs import stored_hash, token_proof
from cairn_db.database import Session
from cairn_db.queries import load_queries
from cairn_identity.oauth.policy import CODE_LIFETIME, Client, Connection
from cairn_identity.settings import OAuthSettings

_SQL = load_queries(__file__)
_MAX_UNUSED_CLIENTS = 10_000


async def find_client(session: Session, client_id: str, max_age: timedelta | None = None) -> Client | None:
    row = await session.row(_SQL["find_client"], id=client_id, max_age=max_age)
    return Client(**row) if row else None


async def save_client(session: Session, client: Client) -> None:
    await session.rows(_SQL["save_client"], **asdict(client))
    await session.rows(_SQL["sweep_clients"], kept=_MAX_UNUSED_CLIENTS)


async def create_connection(tx: Session, client: Client, code: str, **terms: Any) -> None:
    """Creates a connection for the transaction's caller."""
    await tx.rows(_SQL["sweep_connections"])
    await tx.rows(
        _SQL["create_connection"],
        client_id=client.id,
        client=client.name,
        code_hash=stored_hash(code),
        lifetime=CODE_LIFETIME,
        **terms,
    )


async def lock_connection(tx: Session, secret: str, grace: timedelta) -> Connection | None:
    """Locks the connection and then reads it, so the second of two requests sees what the first did."""
    presented = {"secret_hash": stored_hash(secret), "proof_hash": stored_hash(token_proof(secret)), "grace": grace}
    if not (connection_id := await tx.value(_SQL["share_org"], **presented)):
        return None
    await tx.rows(_SQL["lock_connection"], id=connection_id)
    row = await tx.row(_SQL["find_connection"], **presented)
    return Connection(**row) if row else None


async def save_tokens(
    tx: Session, connection: Connection, used_secret: str, tokens: dict[str, Any], settings: OAuthSettings
) -> None:
    await tx.rows(
        _SQL["save_tokens"],
        id=connection.id,
        used_hash=stored_hash(used_secret),
        proof_hash=stored_hash(token_proof(tokens["access_token"])),
        refresh_hash=stored_hash(tokens["refresh_token"]) if "refresh_token" in tokens else None,
        access_lifetime=settings.oauth_access_lifetime,
        refresh_lifetime=settings.oauth_refresh_lifetime,
    )


async def end_connection(tx: Session, connection: Connection) -> None:
    await tx.rows(_SQL["end_connection"], id=connection.id)
