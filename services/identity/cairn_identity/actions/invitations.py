"""Invitations, and confirming or ending what was made through one."""

from uuid import UUID

from cairn_core.errors import InvalidArgument, InvalidState, NotFound
from cairn_core.proofs import Proof, repeatable_secret
from cairn_db.database import Database, Row
from cairn_identity import policy, store
from cairn_identity.actions.principals import add_user
from cairn_identity.actions.transaction import Management, managing


async def _invite(m: Management, user_id: int, secret: str) -> None:
    await store.mark_invited(m.tx, user_id)
    await store.end_links(m.tx, user_id)
    await store.create_link(m.tx, user_id, secret, policy.INVITATION_LIFETIME, by_invitation=True)


async def are_mailed(db: Database) -> bool:
    return await store.mails_invitations(db.session(None))


async def invite_user(db: Database, proof: Proof, name: str, email: str, request_id: str = "") -> str:
    """Creates a user, and returns the secret of their sign-in link, or nothing if the link goes by mail.

    The user must be new, so that no admin can sign in as someone else.
    """
    secret = repeatable_secret("lnk", proof, request_id, name, email)
    async with managing(db, proof) as m:
        if await store.is_mailed(m.tx, secret) is None:
            user_id = await add_user(m, m.org, name, email)
            if not email.strip() and await store.mails_invitations(m.tx):
                raise InvalidArgument("`email` is required, since the link goes by mail alone.", field="email")
            await _invite(m, user_id, secret)
        return "" if await store.is_mailed(m.tx, secret) else secret


async def reinvite_user(db: Database, proof: Proof, name: str, request_id: str = "") -> str:
    """Invites a user again, and ends their earlier links.

    It refuses someone who has signed in or had a token, since they may have personal notes.
    """
    secret = repeatable_secret("lnk", proof, request_id, name)
    async with managing(db, proof) as m:
        policy.require_admin(m.caller)
        user = await m.member(name, "user")
        if user.is_disabled:
            raise InvalidState(f"{user.name} is disabled.", status="disabled")
        if not user.is_new:
            raise InvalidState(
                f"{user.name} has signed in or has had a token, so only the operator can make them a link.",
                status="in_use",
            )
        if not user.email and await store.mails_invitations(m.tx):
            raise InvalidState(
                f"Invitations go by mail alone and {user.name} has no address, so only the operator can make a link.",
                status="no_address",
            )
        if await store.is_mailed(m.tx, secret) is None:
            await _invite(m, user.id, secret)
        return "" if await store.is_mailed(m.tx, secret) else secret


async def list_suspended(db: Database, proof: Proof | None, name: str = "", org: str = "") -> list[Row]:
    """Lists what was suspended from the caller's invitation. The operator names a user instead."""
    async with managing(db, proof, org) as m:
        policy.require_browser(m.caller)
        return await store.list_suspended(m.tx, m.caller.principal_id if m.caller else (await m.principal(name)).id)


async def settle_suspended(db: Database, proof: Proof, item_id: str, is_theirs: bool) -> None:
    unknown = NotFound("That was already confirmed or ended.")
    try:
        settled = UUID(item_id)
    except ValueError:
        raise unknown from None
    async with managing(db, proof) as m:
        if not await store.settle_suspended(m.tx, settled, is_theirs):
            raise unknown
