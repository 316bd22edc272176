"""Delivers each webhook's events at least once, and in each scope's order. Each webhook runs independently."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby

from cairn_db import consumers
from cairn_db.database import Database
from cairn_notifier import policy, store
from cairn_notifier.policy import Event, Message, Setback, Webhook
from cairn_notifier.settings import Settings
from cairn_notifier.webhooks import NotDelivered, Poster
from cairn_runtime.background import backoff_s
from cairn_runtime.events import Follower, Notice, Subscribe

_BATCH_EVENTS = 20
_SLACK_BATCH_EVENTS = 5000
_GATHER_S = 0.2
_RETRY_CAP_S = 60.0
_LONGEST_RETRY_AFTER_S = 86400.0
_GONE = 410
_ABOUT_THE_MESSAGE = (400, 413, 422)  # every other refusal is about the endpoint, and only delays
_ATTEMPTS = 5  # before such a message becomes a dead letter, or any failure stops a webhook
# Slack gets one message once things have been quiet for a moment, and for longer after many events, as in an import.
_FEW_EVENTS = 3
_SHORT_QUIET_S = 0.7
_LONGEST_HOLD_S = 300.0

log = logging.getLogger(__name__)


def _hold_s(times: Sequence[datetime], long_quiet_s: float) -> float:
    now = datetime.now(UTC)
    if (now - min(times)).total_seconds() > _LONGEST_HOLD_S:
        return 0
    quiet_s = long_quiet_s if len(times) > _FEW_EVENTS else _SHORT_QUIET_S
    return min(quiet_s - (now - max(times)).total_seconds(), quiet_s)


def _setback(webhook: Webhook, failure: NotDelivered, stop_after_s: float) -> Setback:
    if failure.status == _GONE:
        return Setback(str(failure), is_stopped=True)
    if (webhook.failing_s or 0) > stop_after_s and failure.attempts >= _ATTEMPTS:
        return Setback(f"{failure} It failed for too long.", is_stopped=True)
    asked_s = min(failure.retry_after_s, _LONGEST_RETRY_AFTER_S)
    return Setback(str(failure), max(asked_s, backoff_s(failure.attempts, _RETRY_CAP_S)))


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
        if (webhook := await store.get_webhook(self.db.session(None), notice.key)) is None:
            return True
        if webhook.test_id:
            await self._test(webhook)
            return False
        if webhook.is_stopped or webhook.wait_s > self.settings.sweep_s:
            return True  # a later sweep finds it again
        if webhook.wait_s:
            await asyncio.sleep(webhook.wait_s)
            return False
        try:
            return await (self._advance_slack if webhook.format == "slack" else self._advance_standard)(webhook)
        except NotDelivered as failure:
            await self._set_back(webhook, failure)
            return False

    async def _set_back(self, webhook: Webhook, failure: NotDelivered) -> None:
        setback = _setback(webhook, failure, self.settings.webhook_stop_after_s)
        if setback.is_stopped:
            log.warning("Webhook %s is stopped: %s", webhook.public_id, setback.error)
        await store.mark_failing(self.db.session(None), webhook, setback)

    async def _test(self, webhook: Webhook) -> None:
        """Sends a test message once. The webhook's page shows the result."""
        session = self.db.session(None)
        try:
            await self._post(webhook, policy.trial_message(webhook, self.settings.portal_url, datetime.now(UTC)))
        except NotDelivered as failure:
            if failure.status == _GONE or failure.retry_after_s:
                await self._set_back(webhook, failure)
        else:
            await store.mark_working(session, webhook)
        await store.end_test(session, webhook)

    async def _advance_standard(self, webhook: Webhook) -> bool:
        """Delivers at most one event, so that removing the webhook takes effect before the next."""
        events = await store.next_events(self.db.session(None), webhook, _BATCH_EVENTS)
        due = next((place for place, event in enumerate(events) if event.items), None)
        if due is None:
            await self._deliver(webhook, [], events)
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
        if found and (hold_s := _hold_s([event.at for event, _ in found], self.settings.slack_quiet_s)) > 0:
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
                    raise
                refusal = str(failure)
        if webhook.failing_s is not None:
            await store.mark_working(self.db.session(None), webhook)
        await self._pass(webhook, events, refusal)

    async def _post(self, webhook: Webhook, message: Message) -> None:
        session = self.db.session(None)
        try:
            await self.poster.post(webhook, message)
        except NotDelivered as failure:
            failure.attempts = await store.record_attempt(session, webhook, message, str(failure))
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
