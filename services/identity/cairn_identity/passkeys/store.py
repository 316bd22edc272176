"""Runs the statements about passkeys. In a name here, "own" means that it belongs to the session's caller."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta

from cairn_db.database import Row, Session
from cairn_db.queries import load_queries
from cairn_identity.passkeys.ceremonies import CHALLENGE_LIFETIME, Key, new_challenge

_SQL = load_queries(__file__)
_WARRANT_LIFETIME = timedelta(minutes=5)
_OPEN_CHALLENGES = {"sign_in": 5000, "add": 20, "sign": 20}


@dataclass(frozen=True)
class HeldKey(Key):
    principal_id: int
    is_confirmed: bool
    by_invitation: bool
    is_suspended: bool
    issuers: list[str]  # of the providers at which its holder has an account


async def list_passkeys(session: Session, org: str, holder: str = "") -> list[Row]:
    return await session.rows(_SQL["list_passkeys"], org=org, holder=holder)


async def own_key_ids(session: Session, *, only_confirmed: bool) -> list[bytes]:
    return [row["key_id"] for row in await session.rows(_SQL["own_key_ids"], confirmed=only_confirmed)]


async def user_handle(session: Session, principal_id: int) -> bytes:
    return bytes(await session.value(_SQL["user_handle"], id=principal_id))


async def add_passkey(tx: Session, principal_id: int, key: Key, name: str) -> bool:
    """Stores a passkey. Returns False if someone already has one with that id."""
    return bool(await tx.value(_SQL["add_passkey"], principal_id=principal_id, name=name, **asdict(key)))


async def lock_key(tx: Session, key_id: bytes) -> HeldKey | None:
    row = await tx.row(_SQL["lock_key"], key_id=key_id)
    return HeldKey(**row) if row else None


async def record_signature(tx: Session, key: Key, sign_count: int) -> None:
    await tx.rows(_SQL["record_signature"], key_id=key.key_id, sign_count=sign_count)


async def confirm_passkey(tx: Session, passkey_id: str) -> None:
    await tx.rows(_SQL["confirm_passkey"], id=passkey_id)


async def remove_passkey(tx: Session, passkey_id: str) -> None:
    await tx.rows(_SQL["remove_passkey"], id=passkey_id)


async def remove_passkeys_of(tx: Session, principal_id: int) -> int:
    return len(await tx.rows(_SQL["remove_passkeys_of"], id=principal_id))


async def end_browser_sign_ins(tx: Session, principal_id: int) -> None:
    await tx.rows(_SQL["end_browser_sign_ins"], id=principal_id)


async def is_required(session: Session, org: str) -> bool:
    return bool(await session.value(_SQL["is_required"], org=org))


async def set_rule(tx: Session, org_id: int, is_required: bool) -> None:
    await tx.rows(_SQL["require" if is_required else "stop_requiring"], org_id=org_id)


async def open_challenge(tx: Session, purpose: str, digests: Sequence[str] = ()) -> bytes:
    challenge = new_challenge(digests)
    await tx.rows(_SQL["sweep_challenges"], kept=_OPEN_CHALLENGES[purpose])
    await tx.rows(
        _SQL["save_challenge"], challenge=challenge, purpose=purpose, digests=list(digests), lifetime=CHALLENGE_LIFETIME
    )
    return challenge


async def spend_challenge(tx: Session, challenge: bytes, purpose: str) -> list[str] | None:
    """Uses a challenge up, and returns the digests that it covers. Returns None if it is not open."""
    digests: list[str] | None = await tx.value(_SQL["spend_challenge"], challenge=challenge, purpose=purpose)
    return digests


async def issue_warrants(tx: Session, digests: Sequence[str]) -> None:
    await tx.rows(_SQL["sweep_warrants"])
    await tx.rows(_SQL["issue_warrants"], digests=list(digests), lifetime=_WARRANT_LIFETIME)
