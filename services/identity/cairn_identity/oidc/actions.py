"""Turns a person whom the provider has verified into a browser sign-in."""

import logging
from datetime import timedelta

from cairn_core.errors import Forbidden, Unavailable
from cairn_db.database import Database, Session
from cairn_identity import store as identity_store
from cairn_identity.actions.credentials import start_browser_sign_in
from cairn_identity.oidc import policy, store
from cairn_identity.policy import BROWSER_LIFETIME
from cairn_identity.settings import OidcSettings

log = logging.getLogger(__name__)


def browser_lifetime(settings: OidcSettings) -> timedelta:
    """How long a sign-in lasts.

    It never outlasts the groups' grants, or a client could be allowed again without renewing them.
    """
    return min(BROWSER_LIFETIME, settings.oidc_lifetime)


def _disabled() -> Forbidden:
    return Forbidden("Your account in Cairn is disabled. Ask an admin.")


async def _first_sign_in(tx: Session, org_id: int, person: policy.Person, settings: OidcSettings) -> int:
    """Takes over the user who has that verified address, or else creates one."""
    users = await store.users_with_email(tx, org_id, person)
    enabled = [user for user in users if not user["is_disabled"]]
    if users and not enabled:
        raise _disabled()
    unclaimed = [user for user in enabled if not user["is_linked"]]
    if len(unclaimed) > 1:
        raise Forbidden("Several users in Cairn have your e-mail address. Ask an admin to disable all but one.")
    if unclaimed:
        return int(unclaimed[0]["id"])
    if not policy.may_join(person, settings):
        why = "" if person.verified_email else " The provider gave no verified e-mail address for you."
        raise Forbidden(f"You have no account in Cairn. Ask an admin to invite you.{why}")
    name, spare_name = policy.names_for(person)
    if await store.is_name_taken(tx, org_id, name):
        name = spare_name
    return await identity_store.create_principal(tx, org_id, name, person.verified_email)


async def follow_groups(
    tx: Session, settings: OidcSettings, org_id: int, user_id: int, person: policy.Person
) -> list[str]:
    """Updates a user's grants from their groups at the provider. Returns the mapped scopes that do not exist."""
    if not policy.has_required_group(person, settings):
        await identity_store.pause_user(tx, user_id, "they are in none of the provider's required groups")
        return await store.replace_mapped_grants(tx, user_id, [], timedelta())
    await store.vouch(tx, org_id, user_id, person, settings.oidc_lifetime)
    await identity_store.resume_user(tx, user_id)
    return await store.replace_mapped_grants(
        tx, user_id, policy.mapped_grants(person, settings), settings.oidc_lifetime
    )


async def sign_in(
    db: Database, settings: OidcSettings, person: policy.Person, sealed_refresh_token: bytes | None
) -> str:
    """Signs the person in, and returns the cookie."""
    async with db.transaction(None) as tx:
        await identity_store.lock_org(tx, settings.oidc_org)
        if not (org := await identity_store.find_scope(tx, settings.oidc_org)):
            raise Unavailable(
                f"The organization {settings.oidc_org} does not exist yet. Ask the operator to create it."
            )
        user = await store.linked_user(tx, org.id, person)
        if user and user["is_disabled"]:
            raise _disabled()
        if policy.has_required_group(person, settings):
            user_id = user["id"] if user else await _first_sign_in(tx, org.id, person, settings)
            for path in await follow_groups(tx, settings, org.id, user_id, person):
                log.warning("CAIRN_OIDC_GROUP_GRANTS names %s, which does not exist", path)
            await store.keep_refresh_token(tx, user_id, person.issuer, sealed_refresh_token)
            return await start_browser_sign_in(tx, user_id, "oidc", browser_lifetime(settings), by_invitation=False)
        if user:
            await follow_groups(tx, settings, org.id, user["id"], person)
    # After the commit, so that the removals hold.
    raise Forbidden("You are in none of the provider's groups that may use Cairn. Ask an admin.")
