"""Giving, revoking and listing grants."""

from cairn_core.errors import Conflict, InvalidState, require_one_of
from cairn_core.proofs import Proof
from cairn_core.scopes import lineage
from cairn_core.vocabulary import ROLES
from cairn_db.database import Database, Row
from cairn_identity import policy, store
from cairn_identity.actions.transaction import Management, managing


async def _capped_tokens_warning(m: Management, principal: policy.Principal, scope: policy.Scope, role: str) -> str:
    makers = await store.makers_short_of(m.tx, principal.id, scope.id, role) if principal.team else []
    return policy.capped_tokens_warning(principal.name, makers, scope.path, role)


async def give_grant(
    db: Database,
    proof: Proof | None,
    path: str,
    name: str,
    role: str,
    cascades: bool,
    kind: str = "",
    *,
    keep_cascade: bool = False,
    expected_role: str = "",
) -> str:
    """Replaces the principal's grant on that scope, if they have one. Returns any warning for whoever gave it."""
    role = require_one_of("role", role.strip().lower(), ROLES)
    async with managing(db, proof, path) as m:
        policy.require_browser(m.caller, or_coordinator=True)
        scope, principal = await m.managed_scope(path), await m.member(name, kind)
        before = await store.granted_role(m.tx, principal.id, scope.id)
        policy.require_may_touch(m.caller, role, before)
        if principal.is_disabled:
            raise InvalidState(f"{principal.name} is disabled.", status="disabled")
        held_role, held_cascades = await store.direct_grant(m.tx, principal.id, scope.id)
        if expected_role not in ("", held_role):
            raise Conflict(f"{principal.name}'s grant changed after you opened this page, so nothing was done.")
        cascades = cascades or (keep_cascade and held_cascades)
        if lacking := await store.grant_refusal(m.tx, principal.id, scope.id, role, cascades):
            raise policy.refused_grant(lacking, scope.path)
        async with m.keeping_an_admin(scope.org_id):
            await store.give_grant(m.tx, principal.id, scope.id, role, cascades)
        return await _capped_tokens_warning(m, principal, scope, role)


async def revoke_grant(db: Database, proof: Proof | None, path: str, name: str, kind: str = "") -> bool:
    """Revokes a grant, and returns whether there was one."""
    async with managing(db, proof, path) as m:
        policy.require_browser(m.caller, or_coordinator=True)
        scope, principal = await m.managed_scope(path), await m.member(name, kind)
        before = await store.granted_role(m.tx, principal.id, scope.id)
        policy.require_may_touch(m.caller, before)
        if principal.team == scope.path and not principal.is_disabled:
            raise InvalidState(
                f"{scope.path} owns the agent {principal.name}. Disable the agent instead.", status="home"
            )
        async with m.keeping_an_admin(scope.org_id):
            return await store.revoke_grant(m.tx, principal.id, scope.id)


async def list_grants(db: Database, proof: Proof, path: str, name: str, kind: str = "") -> list[Row]:
    async with managing(db, proof) as m:
        policy.require_browser(m.caller, or_coordinator=True)
        scope = await m.managed_scope(path) if path else None
        return await store.list_grants(m.tx, scope, name and (await m.member(name, kind)).name)


async def list_access(db: Database, proof: Proof, path: str) -> list[Row]:
    """Lists everyone who reads a scope, with a row for each grant.

    A grant's own scope is blank if the caller does not manage it.
    """
    async with managing(db, proof) as m:
        policy.require_browser(m.caller)
        scope = await m.managed_scope(path)
        grants = await store.list_grants(m.tx, scope, "")
        named = {grant["name"] for grant in grants}
        grants += [reader for reader in await store.list_other_readers(m.tx, scope) if reader["name"] not in named]
        for grant in grants:
            if grant["kind"] == "agent" and grant.get("scope") in lineage(scope.path):
                agent = await m.principal(grant["name"])
                grant["warning"] = await _capped_tokens_warning(m, agent, scope, grant["role"])
        return sorted(grants, key=lambda grant: grant["name"])
