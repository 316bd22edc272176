"""Carries notices from the relay to the consumers: through Kafka, or through PostgreSQL where there is no broker."""

from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

from cairn_db.database import Connection, Database, translated_errors
from cairn_db.work_locks import lease
from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.events import Notice, Publish, Subscribe
from cairn_runtime.settings import DatabaseSettings


async def _notify(db: Database, notices: Sequence[Notice]) -> None:
    await db.session(None).rows(
        "SELECT pg_notify('cairn_events', unnest(%(payloads)s::text[]))",
        payloads=[f"{notice.scope_id} {notice.seq} {notice.traceparent}" for notice in notices],
    )


async def _notifications(url: str) -> AsyncIterator[Notice]:
    with translated_errors():
        async with await Connection.connect(url, autocommit=True, connect_timeout=5) as connection:
            await connection.execute("LISTEN cairn_events")
            async for message in connection.notifies():
                scope_id, seq, traceparent = message.payload.split(" ", 2)
                yield Notice(int(scope_id), int(seq), traceparent)


@asynccontextmanager
async def publishing(db: Database, settings: BrokerSettings) -> AsyncIterator[Publish]:
    if not settings.kafka_brokers:
        yield partial(_notify, db)
        return

    from cairn_runtime import broker

    async with broker.publishing(settings) as publish:
        yield publish


@asynccontextmanager
async def subscribed(
    db: Database, database: DatabaseSettings, settings: BrokerSettings, consumer: str
) -> AsyncIterator[Subscribe]:
    async with AsyncExitStack() as stack:
        if settings.kafka_brokers:
            from cairn_runtime import broker

            notices = await stack.enter_async_context(broker.subscribed(settings, consumer))
        else:
            notices = partial(_notifications, database.database_url.get_secret_value())
        yield Subscribe(notices, lambda key: lease(db, f"{consumer}:{key}"))
