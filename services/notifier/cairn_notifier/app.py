"""Wires the notifier. It answers health checks, and no other call."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from cairn_db import notices
from cairn_db.database import open_database
from cairn_notifier import store
from cairn_notifier.consumer import WebhookConsumer
from cairn_notifier.invitations import keep_inviting
from cairn_notifier.mail import keep_mailing
from cairn_notifier.settings import Settings
from cairn_notifier.webhooks import Poster
from cairn_runtime.background import in_background
from cairn_runtime.rpc import serving

__all__ = ["Settings", "running"]


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    poster = Poster(settings.webhook_networks, settings.webhook_timeout_s)
    async with (
        open_database(settings, "notifier") as db,
        notices.subscribed(db, settings, settings, "notifier") as subscribe,
    ):
        await store.announce_settings(db.session(None), settings.webhook_networks, bool(settings.smtp_url))
        async with (
            in_background(WebhookConsumer(db, settings, poster).run(subscribe)),
            in_background(keep_mailing(db, settings, subscribe)),
            in_background(keep_inviting(db, settings)),
            serving(settings.listen) as address,
        ):
            yield address
