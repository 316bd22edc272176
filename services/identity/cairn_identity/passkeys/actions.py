"""One function for each use case. PostgreSQL decides which changes need a warrant."""

import re
from collections.abc import Sequence

from cairn_core.errors import Forbidden, InvalidArgument, InvalidState, NotFound, Unauthenticated, require_at_most
from cairn_core.proofs import Proof
from cairn_db.database import Database, Row, Session
from cairn_identity import policy
from cairn_identity import store as identity_store
from cairn_identity.actions.credentials import authenticate, start_browser_sign_in
from cairn_identity.actions.transaction import Management, managing
from cairn_identity.passkeys import store
from cairn_identity.passkeys.ceremonies import Answer, Site, read_answer

_MAX_PASSKEYS = 20
_MAX_DIGESTS = 2000
_DIGEST = re.compile(r"[0-9a-f]{64}")


async def _person(db: Database, proof: Proof) -> policy.Caller:
    policy.require_browser(caller := await authenticate(db, proof))
    return caller


async def _spend_challenge(tx: Session, answer: Answer, purpose: str) -> list[str]:
    if (digests := await store.spend_challenge(tx, answer.challenge, purpose)) is None:
        raise InvalidState("That request for a passkey has expired or was answered already. Try again.")
    return digests


async def list_passkeys(db: Database, proof: Proof | None, org: str = "") -> tuple[list[Row], bool]:
    """Lists the caller's passkeys, or everyone's for an admin or the operator.

    Also returns whether the organization requires them.
    """
    async with managing(db, proof, org) as m:
        policy.require_browser(m.caller)
        if m.caller is None:
            await m.managed_scope(org)
        holder = m.caller.name if m.caller and not m.caller.is_admin else ""
        return await store.list_passkeys(m.tx, m.org, holder), await store.is_required(m.tx, m.org)


async def _own_key_ids_with_room(tx: Session) -> list[bytes]:
    if len(held := await store.own_key_ids(tx, only_confirmed=False)) >= _MAX_PASSKEYS:
        raise InvalidState(f"You have {_MAX_PASSKEYS} passkeys, which is the limit. Remove one first.")
    return held


async def start_adding(db: Database, proof: Proof, site: Site) -> str:
    """Starts adding a passkey. Like each `start_` function, it returns the options for the browser, as JSON."""
    caller = await _person(db, proof)
    async with db.transaction(proof) as tx:
        held, handle = await _own_key_ids_with_room(tx), await store.user_handle(tx, caller.principal_id)
        return site.ask_for_new_key(
            await store.open_challenge(tx, "add"), handle, f"{caller.name} ({caller.org})", held
        )


async def add_passkey(db: Database, proof: Proof, site: Site, name: str, answer_text: str) -> None:
    caller, answer = await _person(db, proof), read_answer(answer_text, is_new_key=True)
    async with managing(db, proof) as m:
        if answer.key_id in await store.own_key_ids(m.tx, only_confirmed=False):
            return  # the form's second sending
        await _own_key_ids_with_room(m.tx)
        await _spend_challenge(m.tx, answer, "add")
        if not await store.add_passkey(m.tx, caller.principal_id, site.verified_new_key(answer), name or "Passkey"):
            raise InvalidArgument("That passkey is someone else's. Make a new one.")


async def _passkey(m: Management, id_or_code: str, holder: str) -> Row:
    for passkey in await store.list_passkeys(m.tx, m.org, holder):
        if id_or_code.strip().lower() in (passkey["id"], passkey["code"]):
            return passkey
    raise NotFound("There is no such passkey. It may have been removed already.")


async def remove_passkey(db: Database, proof: Proof, passkey_id: str) -> None:
    """Removes one of the caller's passkeys. An admin may also remove someone else's that is not confirmed yet."""
    caller = await _person(db, proof)
    async with managing(db, proof) as m:
        passkey = await _passkey(m, passkey_id, "" if m.caller and m.caller.is_admin else caller.name)
        if passkey["holder"] != caller.name and passkey["is_confirmed"]:
            raise Forbidden(
                "That passkey is already in force, so only its holder or the operator can remove it.", needs="owner"
            )
        async with m.keeping_an_admin((await m.principal(caller.name)).org_id):
            await store.remove_passkey(m.tx, passkey["id"])


async def confirm_passkey(db: Database, proof: Proof | None, id_or_code: str, org: str = "", name: str = "") -> None:
    async with managing(db, proof, org) as m:
        policy.require_admin(m.caller)
        passkey = await _passkey(m, id_or_code, name and (await m.member(name, "user")).name)
        await store.confirm_passkey(m.tx, passkey["id"])


async def set_rule(db: Database, proof: Proof | None, is_required: bool, org: str = "") -> None:
    async with managing(db, proof, org) as m:
        policy.require_admin(m.caller)
        scope = await m.managed_scope(org or m.org)
        if scope.id != scope.org_id:
            raise InvalidArgument(f"The rule is for a whole organization, such as {scope.org}.", field="org")
        await store.set_rule(m.tx, scope.id, is_required)


async def reset_passkeys(db: Database, org: str, name: str) -> int:
    """Removes a user's passkeys, and returns how many.

    Only the operator may. Their sign-ins end too, since whoever has the lost device may be signed in.
    """
    async with managing(db, None, org) as m:
        user = await m.member(name, "user")
        removed = await store.remove_passkeys_of(m.tx, user.id)  # first, since it waits for a sign-in under way
        await identity_store.end_links(m.tx, user.id)
        await store.end_browser_sign_ins(m.tx, user.id)
        return removed


async def _signer(tx: Session, site: Site, answer: Answer) -> store.HeldKey:
    if not (key := await store.lock_key(tx, answer.key_id)):
        raise InvalidArgument("This Cairn does not know that passkey. It may have been removed, or be another site's.")
    await store.record_signature(tx, key, site.verified_sign_count(answer, key))
    if key.is_suspended:
        raise InvalidState(
            "That passkey was made through an invitation, and its owner has since signed in another way. "
            "It works again once they confirm it, under Connections."
        )
    if not key.is_confirmed:
        raise InvalidState("That passkey counts only once an admin or the operator has confirmed it.")
    return key


async def start_sign_in(db: Database, site: Site) -> str:
    async with db.transaction(None) as tx:
        return site.ask_for_signature(await store.open_challenge(tx, "sign_in"))


async def sign_in(db: Database, site: Site, answer_text: str, issuer: str = "") -> str:
    """Returns the cookie. `issuer` is the sign-in provider's, where there is one."""
    try:
        answer = read_answer(answer_text)
        async with db.transaction(None) as tx:
            await _spend_challenge(tx, answer, "sign_in")
            key = await _signer(tx, site, answer)
            if issuer in key.issuers:  # or a passkey would outlast the end of their account there
                raise InvalidState("Your account is with the sign-in provider, so sign in through it.")
            return await start_browser_sign_in(
                tx, key.principal_id, "passkey", policy.BROWSER_LIFETIME, by_invitation=key.by_invitation
            )
    except (InvalidArgument, InvalidState) as refusal:
        raise Unauthenticated(refusal.message) from None


async def start_signing(db: Database, proof: Proof, site: Site, digests: Sequence[str]) -> str:
    """Starts a signature. Each digest stands for the changes of one transaction that PostgreSQL refused."""
    await _person(db, proof)
    require_at_most("digests", len(digests), _MAX_DIGESTS, "items")
    if not digests or not all(map(_DIGEST.fullmatch, digests)):
        raise InvalidArgument("`digests` must be those of the refusals that asked for a passkey.", field="digests")
    async with db.transaction(proof) as tx:
        if not (allowed := await store.own_key_ids(tx, only_confirmed=True)):
            if await store.own_key_ids(tx, only_confirmed=False):
                raise InvalidState(
                    "Your passkey counts only once it is confirmed. Connections says who can confirm it."
                )
            raise InvalidState("You have no passkey yet. Add one under Connections.")
        return site.ask_for_signature(await store.open_challenge(tx, "sign", sorted(set(digests))), allowed)


async def finish_signing(db: Database, proof: Proof, site: Site, answer_text: str) -> None:
    """Gives this sign-in a warrant for each digest that the signed challenge covers."""
    caller, answer = await _person(db, proof), read_answer(answer_text)
    async with db.transaction(proof) as tx:
        digests = await _spend_challenge(tx, answer, "sign")
        if (await _signer(tx, site, answer)).principal_id != caller.principal_id:
            raise InvalidArgument(f"That passkey is not one of {caller.name}'s.")
        await store.issue_warrants(tx, digests)
