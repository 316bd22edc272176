"""Delivers each webhook's events, at least once and in each scope's order. Every webhook has a lane of its own."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby

from cairn_db import consumers
from cairn_db.database import Database
from cairn_notifier import policy, store
from cairn_notifier.policy import Event, Message, Webhook
from cairn_notifier.settings import Settings
from cairn_notifier.webhooks import NotDelivered, Poster
from cairn_runtime.events import Follower, HeldUp, Notice, Subscribe

_BATCH_EVENTS = 20
_SLACK_BATCH_EVENTS = 5000
_GATHER_S = 0.2
_RETRY_CAP_S = 60.0
_GONE = 410
_ABOUT_THE_MESSAGE = (400, 413, 422)  # every other refusal is about the endpoint, and only delays
_ATTEMPTS = 5  # before such a message becomes a dead letter
# Slack gets one message once things have been quiet for a moment, and for longer after many events, as in an import.
_FEW_EVENTS = 3
_QUIET_S = (0.7, 8.0)
_LONGEST_HOLD_S = 300.0


def _hold_s(times: Sequence[datetime]) -> float:
    now = datetime.now(UTC)
    if (now - min(times)).total_seconds() > _LONGEST_HOLD_S:
        return 0
    quiet_s = _QUIET_S[len(times) > _FEW_EVENTS]
    return min(quiet_s - (now - max(times)).total_seconds(), quiet_s)


@dataclass(frozen=True)
class WebhookConsumer:
    db: Database
    settings: Settings
    poster: Poster

    async def run(self, subscribe: Subscribe) -> None:
        await Follower(
            self,
            subscribe,
            self.settings.sweep_s,
            route=self._route,
            lanes_at_once=None,
            gather_s=_GATHER_S,
            retry_cap_s=_RETRY_CAP_S,
        ).run()

    async def lagging(self) -> list[Notice]:
        return await store.lagging(self.db.session(None))

    async def _route(self, heard: Mapping[int, Notice]) -> list[Notice]:
        behind = await store.lagging(self.db.session(None), list(heard))
        return [replace(notice, traceparent=heard[notice.scope_id].traceparent) for notice in behind]

    async def advance(self, notice: Notice) -> bool:
        session = self.db.session(None)
        if (webhook := await store.get_webhook(session, notice.key)) is None:
            return True
        if webhook.test_id:
            with suppress(NotDelivered):  # a test is tried once, and its page shows how that went
                await self._post(webhook, policy.trial_message(webhook, self.settings.portal_url, datetime.now(UTC)))
            await store.end_test(session, webhook)
        return await (self._advance_slack if webhook.format == "slack" else self._advance_standard)(webhook)

    async def _advance_standard(self, webhook: Webhook) -> bool:
        """One event with something to say a turn, so that the database checks access just before each."""
        events = await store.next_events(self.db.session(None), webhook, _BATCH_EVENTS)
        due = next((place for place, event in enumerate(events) if event.items), None)
        if due is None:
            await self._pass(webhook, events)
            return len(events) < _BATCH_EVENTS
        await self._pass(webhook, events[:due])
        await self._deliver(
            webhook, policy.standard_messages(webhook, events[due], self.settings.portal_url), [events[due]]
        )
        return False

    async def _advance_slack(self, webhook: Webhook) -> bool:
        session = self.db.session(None)
        events = await store.next_events(session, webhook, _SLACK_BATCH_EVENTS)
        found = policy.slack_items(events, await store.announced_batches(session, webhook) if events else [])
        if found and (hold_s := _hold_s([event.at for event, _ in found])) > 0:
            await asyncio.sleep(hold_s)
            return False
        messages = [policy.slack_message(webhook, found, self.settings.portal_url)] if found else []
        await self._deliver(webhook, messages, events)
        return len(events) < _SLACK_BATCH_EVENTS

    async def _deliver(self, webhook: Webhook, messages: Sequence[Message], events: Sequence[Event]) -> None:
        refusal = None
        for message in messages:
            try:
                await self._post(webhook, message)
            except NotDelivered as failure:
                if failure.status not in _ABOUT_THE_MESSAGE or failure.attempts < _ATTEMPTS:
                    raise HeldUp from None
                refusal = str(failure)
        await self._pass(webhook, events, refusal)

    async def _post(self, webhook: Webhook, message: Message) -> None:
        session = self.db.session(None)
        try:
            await self.poster.post(webhook, message)
        except NotDelivered as failure:
            failure.attempts = await store.record_attempt(session, webhook, message, str(failure))
            if failure.status == _GONE:
                await store.mark_gone(session, webhook)
            raise
        await store.record_attempt(session, webhook, message, "")

    async def _pass(self, webhook: Webhook, events: Sequence[Event], refusal: str | None = None) -> None:
        session = self.db.session(None)
        for event in events:
            letter = (session, webhook.consumer, event.scope_id, event.seq)
            if refusal and event.items:
                await consumers.add_dead_letter(*letter, refusal)
            elif event.is_replayed:
                await consumers.drop_dead_letter(*letter)
        for scope_id, passed in groupby((event for event in events if not event.is_replayed), lambda e: e.scope_id):
            seqs = [event.seq for event in passed]
            await consumers.move_cursors(session, [webhook.consumer], scope_id, seqs[0] - 1, seqs[-1])
