"""Asks the provider again about each of its users, and pauses those who have left. An outage pauses nobody."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from cairn_core.errors import Unauthenticated, Unavailable
from cairn_db.database import Database, Session
from cairn_identity import store as identity_store
from cairn_identity.oidc import policy, store
from cairn_identity.oidc.actions import follow_groups
from cairn_identity.oidc.provider import AnswerLost, Provider, Refused
from cairn_identity.settings import OidcSettings
from cairn_runtime.events import log_failure

_ROUND_S = 30
_ACCOUNTS_IN_A_ROUND = 1000


@dataclass(frozen=True)
class Rechecker:
    db: Database
    settings: OidcSettings
    provider: Provider

    async def run(self) -> None:
        while True:
            await asyncio.sleep(min(_ROUND_S, self.settings.oidc_recheck_every.total_seconds()))
            try:
                await self.round()
            except Exception as failure:
                log_failure("Asking the sign-in provider about its users", failure)

    async def round(self) -> None:
        """Checks the users who are due. Raises Unavailable if the provider does not answer."""
        settings, session = self.settings, self.db.session(None)
        if not (org := await identity_store.find_scope(session, settings.oidc_org)):
            return
        for _ in range(_ACCOUNTS_IN_A_ROUND):
            account = await store.take_due_account(session, org.id, settings.oidc_issuer, settings.oidc_recheck_every)
            if account is None:
                break
            with suppress(Unauthenticated):  # the provider's module has logged it, and it may concern one user alone
                await self._ask(org.id, account)
        await self._pause_the_silent(org.id)

    @asynccontextmanager
    async def _managing(self) -> AsyncIterator[Session]:
        async with self.db.transaction(None) as tx:
            await identity_store.lock_org(tx, self.settings.oidc_org)
            yield tx

    async def _ask(self, org_id: int, account: store.Account) -> None:
        session, sealed = self.db.session(None), account.sealed_refresh_token
        if not (refresh_token := self.provider.unsealed(sealed)):
            await store.record_answer(session, account, None)
            return
        try:
            tokens = await self.provider.refreshed(refresh_token)
        except Refused:
            async with self._managing() as tx:
                # After a lost answer the refusal may be of the old token alone, so they count as having none.
                if await store.record_answer(tx, account, None) and not account.is_answer_lost:
                    await identity_store.pause_user(
                        tx, account.principal_id, "the provider refused their refresh token"
                    )
            return
        except AnswerLost:
            await store.record_answer(session, account, sealed, is_lost=True)
            raise Unavailable("The sign-in provider did not answer a refresh.") from None
        except (Unavailable, Unauthenticated):
            await store.record_answer(session, account, sealed, is_lost=account.is_answer_lost)
            raise

        # The provider may have replaced the token, so the new one is stored before anything else can fail.
        sealed = self.provider.sealed_refresh_token(tokens) or sealed
        await store.record_answer(session, account, sealed)
        if claims := await self.provider.refreshed_claims(tokens, account.subject):
            person = policy.person_of(claims, self.settings)
            async with self._managing() as tx:
                if await store.record_answer(tx, replace(account, sealed_refresh_token=sealed), sealed):
                    await follow_groups(tx, self.settings, org_id, account.principal_id, person)

    async def _pause_the_silent(self, org_id: int) -> None:
        issuer, silence = self.settings.oidc_issuer, self.settings.oidc_pause_after
        if not await store.silent_users(self.db.session(None), org_id, issuer, silence):
            return
        await self.provider.require_answering()  # or they could not have signed in
        async with self._managing() as tx:
            for user_id in await store.silent_users(tx, org_id, issuer, silence):
                await identity_store.pause_user(
                    tx, user_id, "they have not signed in through the provider for too long"
                )
