"""Users and team-owned agents."""

from cairn_core.errors import Forbidden, InvalidArgument
from cairn_core.proofs import Proof
from cairn_core.text.validation import email_address
from cairn_db.database import Database, Row
from cairn_identity import policy, store
from cairn_identity.actions.transaction import Management, managing


async def _unused_address(m: Management, org_id: int, name: str, typed: str) -> str:
    """Refuses an address that another user has. A sign-in through the provider finds its user by the address."""
    email = email_address(typed)
    if holder := await store.holder_of_address(m.tx, org_id, email, besides=name):
        raise InvalidArgument(f"{holder} has that address already.", field="email")
    return email


async def add_user(m: Management, typed_org: str, name: str, email: str) -> int:
    policy.require_admin(m.caller)
    org = await m.managed_scope(typed_org)
    if org.id != org.org_id:
        raise InvalidArgument(f"A user belongs to an organization, such as {org.org}.", field="org")
    name = policy.principal_name(name)
    return await store.create_principal(m.tx, org.id, name, await _unused_address(m, org.id, name, email))


async def set_address(db: Database, org: str, name: str, email: str) -> None:
    """Sets a user's address.

    Only the operator may, since whoever has that address at the provider can then sign in as the user.
    """
    async with managing(db, None, org) as m:
        user = await m.member(name, "user")
        await store.set_address(m.tx, user.id, await _unused_address(m, user.org_id, user.name, email))


async def create_user(db: Database, org: str, name: str, email: str = "") -> None:
    async with managing(db, None, org) as m:
        await add_user(m, org, name, email)


async def create_agent(db: Database, proof: Proof | None, team_path: str, name: str) -> None:
    async with managing(db, proof, team_path) as m:
        policy.require_browser(m.caller)
        team = await m.managed_scope(team_path)
        agent_id = await store.create_principal(m.tx, team.org_id, policy.principal_name(name), team=team)
        await store.give_grant(m.tx, agent_id, team.id, "writer", cascades=False)


async def disable_principal(db: Database, proof: Proof | None, name: str, org: str = "") -> policy.Principal:
    """Disables a user or agent, and returns them as they were.

    Their credentials end, and so do the tokens that they made. What they wrote and approved stays.
    """
    async with managing(db, proof, org) as m:
        policy.require_browser(m.caller)
        principal = await m.managed_principal(name)
        async with m.keeping_an_admin(principal.org_id):
            await store.disable_principal(m.tx, principal)
        return principal


async def resume_user(db: Database, org: str, name: str) -> bool:
    """Resumes a user, and returns whether they were paused. Only the operator may."""
    async with managing(db, None, org) as m:
        user = await m.member(name, "user")
        await store.resume_user(m.tx, user.id)
        return user.is_paused


async def list_principals(db: Database, proof: Proof | None, org: str = "") -> list[Row]:
    """Lists users and agents, for someone who manages a scope.

    An agent's team is shown only if the caller can see it.
    """
    async with managing(db, proof, org) as m:
        policy.require_browser(m.caller, or_coordinator=True)
        principals = await store.list_principals(m.tx, m.org)
        if m.caller is None:
            return principals
        scopes = await store.list_scopes(m.tx, include_managed=True)
        if not any(scope["is_managed"] for scope in scopes):
            raise Forbidden("Only a maintainer can list people.", needs="maintainer")
        visible = {scope["path"] for scope in scopes}
        return [row | {"team": row["team"] if row["team"] in visible else ""} for row in principals]
