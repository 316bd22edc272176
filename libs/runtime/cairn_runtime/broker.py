"""Sends and receives notices through Kafka.

The client blocks, so it runs in threads. After any failure a new one is made.
"""

import asyncio
import json
import logging
import threading
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata
from kafka.admin import ConfigResource
from kafka.errors import (
    AuthorizationError,
    KafkaError,
    KafkaTimeoutError,
    SaslAuthenticationFailedError,
    TopicAlreadyExistsError,
    UnsupportedCodecError,
)
from kafka.net.compat import KafkaNetClient

from cairn_core.errors import Unavailable
from cairn_runtime.background import backoff_s, in_daemon_thread
from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.events import Notice, Publish, log_failure

_TIMEOUT_MS = 5000
_SESSION_MS = 10_000  # then a killed replica's partitions move
_RETENTION_MS = 24 * 3600 * 1000
# A topic would otherwise take the broker's codec, and Python has only gzip. This keeps what the relay sends: none.
_UNCOMPRESSED = {"compression.type": "producer"}
_QUEUED_NOTICES = 10_000  # any more are dropped, and left to the sweep
_CLOSE_S = 2.0

log = logging.getLogger(__name__)
logging.getLogger("kafka").setLevel(logging.CRITICAL)  # it logs every retry; failures are reported here, once


def client_options(settings: BrokerSettings) -> dict[str, Any]:
    return {
        "bootstrap_servers": [address.strip() for address in settings.kafka_brokers.split(",")],
        "client_id": "cairn",
        "bootstrap_timeout_ms": _TIMEOUT_MS,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": settings.kafka_security_protocol,
        "ssl_cafile": settings.kafka_ca_file and str(settings.kafka_ca_file),
        "ssl_certfile": settings.kafka_cert_file and str(settings.kafka_cert_file),
        "ssl_keyfile": settings.kafka_key_file and str(settings.kafka_key_file),
        "sasl_mechanism": settings.kafka_sasl_mechanism if settings.kafka_sasl_username else None,
        "sasl_plain_username": settings.kafka_sasl_username or None,
        "sasl_plain_password": settings.kafka_sasl_password.get_secret_value() or None,
    }


def _connect(kind: Any, settings: BrokerSettings, **options: Any) -> Any:
    """Connects a client, and reports the real cause if that fails.

    The client itself reports only a timeout, so its connections' failures are recorded as they happen. A failed client
    is closed, or each retry would leave one more I/O thread running.
    """
    causes: list[Exception] = []
    with ExitStack() as on_failure:

        def network(**config: Any) -> Any:
            made = KafkaNetClient(**config)
            on_failure.callback(made.close)
            manager, connect = made._manager, made._manager.get_connection

            def watched(*arguments: Any, **more: Any) -> Any:
                connection = connect(*arguments, **more)
                connection.init_future.add_errback(causes.append)
                return connection

            manager.get_connection = watched
            stop_watching.callback(delattr, manager, "get_connection")
            return made

        try:
            with ExitStack() as stop_watching:
                client = kind(**client_options(settings), **options, kafka_client=network)
        except KafkaTimeoutError as timeout:
            raise next((each for each in causes if not isinstance(each, KafkaTimeoutError)), timeout) from None
        on_failure.pop_all()
        return client


def _outage(failure: Exception) -> Exception:
    if isinstance(failure, SaslAuthenticationFailedError):
        return Unavailable("Kafka refused the login. Check CAIRN_KAFKA_SASL_USERNAME, _PASSWORD and _MECHANISM.")
    if isinstance(failure, AuthorizationError):
        what = type(failure).__name__.removesuffix("AuthorizationFailedError").lower()
        return Unavailable(f"Kafka refused access: Cairn's login lacks an ACL for the {what}.")
    if isinstance(failure, KafkaError | OSError):
        return Unavailable(f"Kafka did not answer ({str(failure) or type(failure).__name__}).")
    return failure


def _ensure_topic(settings: BrokerSettings) -> None:
    """Creates the topic if it is missing.

    It looks first, so a login that may not create topics can use an existing one.
    """
    admin = _connect(KafkaAdminClient, settings, request_timeout_ms=_TIMEOUT_MS)
    try:
        if settings.kafka_topic not in admin.list_topics():
            layout = {
                "num_partitions": settings.kafka_partitions,
                "replication_factor": settings.kafka_replication_factor or -1,
                "configs": {"retention.ms": str(_RETENTION_MS), **_UNCOMPRESSED},
            }
            with suppress(TopicAlreadyExistsError):
                admin.create_topics({settings.kafka_topic: layout})
    finally:
        admin.close()


def _stop_compressing(settings: BrokerSettings) -> None:
    """Turns off the brokers' own compression on a topic that an earlier release or the operator made."""
    log.warning("The topic %s has a codec that Cairn lacks, and needs compression.type=producer.", settings.kafka_topic)
    admin = _connect(KafkaAdminClient, settings, request_timeout_ms=_TIMEOUT_MS)
    try:
        admin.alter_configs([ConfigResource("TOPIC", settings.kafka_topic, _UNCOMPRESSED)], raise_on_unknown=False)
    finally:
        admin.close()


def _encode(notice: Notice) -> dict[str, Any]:
    return {
        "key": str(notice.scope_id).encode(),
        "value": json.dumps({"scope_id": notice.scope_id, "seq": notice.seq}).encode(),
        "headers": [("traceparent", notice.traceparent.encode())] if notice.traceparent else [],
    }


def _decode(record: Any) -> Notice | None:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        fields = json.loads(record.value)
        ids = fields["scope_id"], fields["seq"]
        if all(type(number) is int and 0 <= number < 2**63 for number in ids):
            return Notice(*ids, (dict(record.headers).get("traceparent") or b"").decode())
    log.warning(
        "Skipped a message that is not one of Cairn's: partition %s, offset %s.", record.partition, record.offset
    )
    return None


class _Publisher:
    def __init__(self, settings: BrokerSettings) -> None:
        self._settings = settings
        self._producer: Any = None

    def publish(self, notices: Sequence[Notice]) -> None:
        try:
            if self._producer is None:
                _ensure_topic(self._settings)
                self._producer = _connect(
                    KafkaProducer,
                    self._settings,
                    acks="all",
                    enable_idempotence=False,  # consumers take duplicates; the relay does the retrying
                    retries=0,
                    allow_auto_create_topics=False,
                    max_block_ms=_TIMEOUT_MS,
                    request_timeout_ms=_TIMEOUT_MS,
                    delivery_timeout_ms=_TIMEOUT_MS + 1000,
                )
            for sent in [self._producer.send(self._settings.kafka_topic, **_encode(notice)) for notice in notices]:
                sent.get(_TIMEOUT_MS / 1000)
        except Exception as failure:
            self.close()
            raise _outage(failure) from None

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            # It only stops its thread once every send has ended, which the delivery timeout sees to.
            with suppress(KafkaError):
                producer.close(timeout=2 * _TIMEOUT_MS / 1000)


@asynccontextmanager
async def publishing(settings: BrokerSettings) -> AsyncIterator[Publish]:
    """Publishing returns once every in-sync replica has the notices, and raises Unavailable otherwise."""
    publisher = _Publisher(settings)
    try:
        yield lambda notices: in_daemon_thread(lambda: publisher.publish(notices))
    finally:
        await asyncio.wait([in_daemon_thread(publisher.close)], timeout=_CLOSE_S)


def _consume(settings: BrokerSettings, group: str, deliver: Callable[[Notice], None], stop: threading.Event) -> None:
    _ensure_topic(settings)
    consumer = _connect(
        KafkaConsumer,
        settings,
        group_id=f"{settings.kafka_topic}.{group}",
        allow_auto_create_topics=False,
        auto_offset_reset="latest",  # the cursors say what is done, and the sweep finds what came before
        session_timeout_ms=_SESSION_MS,
        heartbeat_interval_ms=1000,
        max_poll_interval_ms=_SESSION_MS * 2,  # also how long a rebalance waits for a member
        fetch_max_wait_ms=250,
    )
    try:
        consumer.subscribe([settings.kafka_topic])
        while not stop.is_set():
            for records in consumer.poll(timeout_ms=500).values():
                for notice in filter(None, map(_decode, records)):
                    deliver(notice)
    except UnsupportedCodecError:
        consumer.seek_to_end()  # the sweep finds the events of the notices that are passed over
        consumer.commit({each: OffsetAndMetadata(consumer.position(each), "", -1) for each in consumer.assignment()})
        _stop_compressing(settings)
    finally:
        consumer.close(timeout_ms=1000)


@asynccontextmanager
async def subscribed(settings: BrokerSettings, group: str) -> AsyncIterator[Callable[[], AsyncIterator[Notice]]]:
    """Joins the consumer group as one member.

    Each of its readers gets every notice, since two read during a change of model.
    """
    loop, stop = asyncio.get_running_loop(), threading.Event()
    readers: set[asyncio.Queue[Notice]] = set()

    def hand_out(notice: Notice) -> None:
        for queue in readers:
            with suppress(asyncio.QueueFull):
                queue.put_nowait(notice)

    def deliver(notice: Notice) -> None:
        if not stop.is_set():
            loop.call_soon_threadsafe(hand_out, notice)

    def keep_consuming() -> None:
        failures = 0
        while not stop.is_set():
            try:
                _consume(settings, group, deliver, stop)
            except Exception as failure:
                log_failure("A subscription", _outage(failure))
                failures += 1
                stop.wait(backoff_s(failures, cap_s=3))

    async def notices() -> AsyncIterator[Notice]:
        queue: asyncio.Queue[Notice] = asyncio.Queue(_QUEUED_NOTICES)
        readers.add(queue)
        try:
            while True:
                yield await queue.get()
        finally:
            readers.remove(queue)

    consuming = in_daemon_thread(keep_consuming)
    try:
        yield notices
    finally:
        stop.set()
        await asyncio.wait([consuming], timeout=_CLOSE_S)  # leaving the group hands the partitions over at once
