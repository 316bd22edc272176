"""Runs the statements of a provider's sign-in on the transaction that it is given."""

import json
from dataclasses import dataclass
from datetime import timedelta

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_identity.oidc.policy import Person
from cairn_identity.settings import GroupGrant

_SQL = load_queries(__file__)


@dataclass(frozen=True)
class Account:
    principal_id: int
    issuer: str
    subject: str
    sealed_refresh_token: bytes
    is_answer_lost: bool  # to an earlier refresh


async def linked_user(tx: Session, org_id: int, person: Person) -> Row | None:
    return await tx.row(_SQL["linked_user"], org_id=org_id, issuer=person.issuer, subject=person.subject)


async def users_with_email(tx: Session, org_id: int, person: Person) -> list[Row]:
    return await tx.rows(_SQL["users_with_email"], org_id=org_id, issuer=person.issuer, email=person.verified_email)


async def is_name_taken(tx: Session, org_id: int, name: str) -> bool:
    return bool(await tx.value(_SQL["is_name_taken"], org_id=org_id, name=name))


async def vouch(tx: Session, org_id: int, principal_id: int, person: Person, lifetime: timedelta) -> None:
    await tx.rows(
        _SQL["vouch"],
        org_id=org_id,
        issuer=person.issuer,
        subject=person.subject,
        principal_id=principal_id,
        lifetime=lifetime,
    )


async def keep_refresh_token(tx: Session, principal_id: int, issuer: str, sealed: bytes | None) -> None:
    await tx.rows(_SQL["keep_refresh_token"], id=principal_id, issuer=issuer, sealed=sealed)


async def take_due_account(session: Session, org_id: int, issuer: str, every: timedelta) -> Account | None:
    row = await session.row(_SQL["take_due_account"], org_id=org_id, issuer=issuer, every=every)
    return Account(**row) if row else None


async def record_answer(session: Session, account: Account, sealed: bytes | None, *, is_lost: bool = False) -> bool:
    """Records the provider's answer. Returns False if a sign-in has replaced the account's token since it was read."""
    return bool(
        await session.value(
            _SQL["record_answer"],
            id=account.principal_id,
            issuer=account.issuer,
            asked_with=account.sealed_refresh_token,
            sealed=sealed,
            is_lost=is_lost,
        )
    )


async def silent_users(session: Session, org_id: int, issuer: str, silence: timedelta) -> list[int]:
    return [
        row["id"] for row in await session.rows(_SQL["silent_users"], org_id=org_id, issuer=issuer, silence=silence)
    ]


async def replace_mapped_grants(
    tx: Session, principal_id: int, grants: list[tuple[str, GroupGrant]], lifetime: timedelta
) -> list[str]:
    """Replaces the grants that come from groups. Returns the scopes that do not exist."""
    wanted = [
        {"origin": f"group {group}", "scope": grant.scope, "role": grant.role, "cascades": grant.cascade}
        for group, grant in grants
    ]
    missing = await tx.rows(_SQL["replace_mapped_grants"], id=principal_id, grants=json.dumps(wanted))
    await tx.rows(_SQL["renew_mapped_grants"], id=principal_id, lifetime=lifetime)
    return [row["scope"] for row in missing]
