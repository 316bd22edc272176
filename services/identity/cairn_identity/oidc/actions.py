"""Turns a person whom the provider has verified into a browser sign-in."""

import logging
from datetime import timedelta

from cairn_core.errors import Forbidden, Unavailable
from cairn_db.database import Database, Session
from cairn_identity import store as identity_store
from cairn_identity.actions.credentials import start_browser_sign_in
from cairn_identity.oidc import policy, store
from cairn_identity.passkeys.store import remove_passkeys_of
from cairn_identity.policy import BROWSER_LIFETIME
from cairn_identity.settings import OidcSettings

log = logging.getLogger(__name__)


def browser_lifetime(settings: OidcSettings) -> timedelta:
    """No longer than the mapped grants, or a client could be allowed again without renewing them."""
    return min(BROWSER_LIFETIME, settings.oidc_lifetime)


def _disabled() -> Forbidden:
    return Forbidden("Your account in Cairn is disabled. Ask an admin.")


async def _first_sign_in(tx: Session, org_id: int, person: policy.Person, settings: OidcSettings) -> int:
    """Claims the user who has that verified address, or else makes one."""
    users = await store.users_with_email(tx, org_id, person)
    enabled = [user for user in users if not user["is_disabled"]]
    if users and not enabled:
        raise _disabled()
    unclaimed = [user for user in enabled if not user["is_linked"]]
    if len(unclaimed) > 1:
        raise Forbidden("Several users in Cairn have your e-mail address. Ask an admin to disable all but one.")
    if unclaimed:
        if unclaimed[0]["was_invited"]:  # or the admin who saw the invitation could have kept a way in
            await remove_passkeys_of(tx, unclaimed[0]["id"])
            await identity_store.end_credentials(tx, unclaimed[0]["id"])
        return int(unclaimed[0]["id"])
    if not policy.may_join(person, settings):
        why = "" if person.verified_email else " The provider gave no verified e-mail address for you."
        raise Forbidden(f"You have no account in Cairn. Ask an admin to invite you.{why}")
    name, spare_name = policy.names_for(person)
    if await store.is_name_taken(tx, org_id, name):
        name = spare_name
    return await identity_store.create_principal(tx, org_id, name, person.verified_email)


async def sign_in(db: Database, settings: OidcSettings, person: policy.Person) -> str:
    """Returns the cookie."""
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
            await store.vouch(tx, org.id, user_id, person, settings.oidc_lifetime)
            grants = policy.mapped_grants(person, settings)
            for path in await store.replace_mapped_grants(tx, user_id, grants, settings.oidc_lifetime):
                log.warning("CAIRN_OIDC_GROUP_GRANTS names %s, which does not exist", path)
            return await start_browser_sign_in(tx, user_id, "oidc", browser_lifetime(settings))
        if user:
            await store.replace_mapped_grants(tx, user["id"], [], timedelta())
            await store.end_provider_sign_ins(tx, user["id"])
    # After the commit, so that the removals hold.
    raise Forbidden("You are in none of the provider's groups that may use Cairn. Ask an admin.")
