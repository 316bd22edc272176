"""The transaction in which scopes, people and grants change."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from cairn_core.errors import InvalidArgument, InvalidState, NotFound, no_live_credential
from cairn_core.proofs import Proof
from cairn_core.scopes import scope_path
from cairn_db.database import Database, Transaction
from cairn_identity import policy, store
from cairn_identity.callers import refuse_absent_caller


@dataclass(frozen=True)
class Management:
    tx: Transaction
    caller: policy.Caller | None
    org: str

    async def managed_scope(self, typed_path: str) -> policy.Scope:
        path = scope_path(typed_path)
        return policy.require_managed(self.caller, await store.find_scope(self.tx, path), path)

    async def principal(self, typed_name: str) -> policy.Principal:
        return await store.get_principal(self.tx, self.org, policy.principal_name(typed_name))

    async def managed_principal(self, typed_name: str) -> policy.Principal:
        """Returns a user or agent whom the caller manages.

        A team's maintainers manage its agents, and admins manage people.
        """
        principal = await self.principal(typed_name)
        if principal.team:
            await self.managed_scope(principal.team)
        else:
            policy.require_admin(self.caller)
        return principal

    async def member(self, typed_name: str, kind: str) -> policy.Principal:
        """Finds a user or agent by name.

        If a kind is given they must be of that kind, and an error names it as the field.
        """
        try:
            principal = await self.principal(typed_name)
        except (InvalidArgument, NotFound) as error:
            error.details["field"] = kind or "name"
            raise
        if kind not in ("", principal.kind):
            raise InvalidArgument(f"{principal.name} is no {kind}. Pass the name as `{principal.kind}`.", field=kind)
        return principal

    @asynccontextmanager
    async def keeping_an_admin(self, org_id: int) -> AsyncIterator[None]:
        """Refuses a change that would leave the organization without an admin.

        Only an admin who has signed in counts, since an invitation expires. A grant from a provider's group expires
        too, so it cannot replace the last direct one. The operator is exempt, since they can always name a new admin.
        """
        before = await store.admin_origins(self.tx, org_id) if self.caller else set()
        had_a_passkey = self.caller and not await store.is_short_of_a_passkey(self.tx, org_id)
        yield
        after = await store.admin_origins(self.tx, org_id) if before else set()
        if (before and not after) or "direct" in before - after:
            raise InvalidState(
                f"That would leave {self.org} with no admin of its own who can sign in. "
                "Make another admin first, and wait until they have signed in."
            )
        if had_a_passkey and await store.is_short_of_a_passkey(self.tx, org_id):
            raise InvalidState(f"That would leave {self.org}, which requires passkeys, with no admin who has one.")


@asynccontextmanager
async def managing(db: Database, proof: Proof | None, operators_path: str = "") -> AsyncIterator[Management]:
    """Opens the transaction in the caller's own organization.

    For the operator, `operators_path` picks the organization.
    """
    refuse_absent_caller(proof)
    async with db.transaction(proof) as tx:
        before = await store.caller(tx)
        org = before.org if before else scope_path(operators_path).partition("/")[0]
        await store.lock_org(tx, org)
        caller = await store.caller(tx)  # again: their standing may have changed while they waited
        if proof is not None and caller is None:
            raise no_live_credential()
        yield Management(tx, caller, org)
