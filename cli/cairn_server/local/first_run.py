"""Creates the organization `local` and its admin."""

from contextlib import suppress

from cairn_core.errors import CairnError, InvalidArgument
from cairn_db.database import Database
from cairn_identity.actions import credentials, grants, principals, scopes

ORG = "local"
ADMIN = "admin"

# The audit log outlives the organization, so one that was deleted on purpose stays deleted.
_WAS_SET_UP = """
SELECT FROM audit WHERE scope = %(org)s AND action = 'grant.given'
UNION ALL SELECT FROM retention WHERE has_trimmed_audit LIMIT 1
"""


async def admin_link_secret(db: Database) -> str | None:
    """Returns the secret of the admin's sign-in link, or None if the admin was disabled or deleted.

    The first call creates the organization and the admin.
    """
    if not await db.session(None).rows(_WAS_SET_UP, org=ORG):
        await scopes.create_scope(db, None, ORG, "Knowledge that everyone on this instance shares.")
        with suppress(InvalidArgument):  # an interrupted first run got this far
            await principals.create_user(db, ORG, ADMIN)
        await grants.give_grant(db, None, ORG, ADMIN, "maintainer", cascades=True)
    with suppress(CairnError):
        return await credentials.create_sign_in_link(db, ORG, ADMIN)
    return None
