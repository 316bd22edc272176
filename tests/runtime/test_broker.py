"""Notices through Kafka's protocol: to Tansu, or to the broker in CAIRN_TEST_KAFKA."""

import asyncio
import itertools
import json
import ssl
import struct
import threading
from contextlib import asynccontextmanager, suppress

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import ConfigResource
from kafka.errors import UnsupportedCodecError
from kafka.record.default_records import DefaultRecordBatch
from pydantic import ValidationError

from cairn_core.errors import Unavailable
from cairn_runtime import broker
from cairn_runtime.background import in_background
from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.events import Notice
from tests.support.clients import eventually
from tests.support.outside.git_remotes import loopback_certificate
from tools.broker import tansu
from tools.mesh import kafka_settings, own_broker
from tools.processes import free_address

TRACE = f"00-{'1' * 32}-{'2' * 16}-01"
SCOPES = range(1, 25)
SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 17, 18, 36
CREATE_TOPICS = 19
TOPIC_AUTHORIZATION_FAILED, SASL_AUTHENTICATION_FAILED = 29, 58

_numbers = itertools.count(1)


@pytest.fixture
async def server(tmp_path):
    if process := own_broker(tmp_path):
        await process.start()
    yield process
    if process:
        await process.kill()


@pytest.fixture
def settings(server):
    return BrokerSettings(**kafka_settings(server))


@asynccontextmanager
async def member(settings, group):
    heard = []

    async def collect(notices):
        async for notice in notices():
            heard.append(notice)

    async with broker.subscribed(settings, group) as notices, in_background(collect(notices)):
        yield heard


async def until_shared_out(publish, *groups):
    """Publishes for every scope until, in each group, each member gets some and each scope reaches one member."""

    async def is_shared_out(seq):
        for group in groups:
            shares = [[notice.scope_id for notice in heard if notice.seq == seq] for heard in group]
            if not all(shares) or sorted(itertools.chain(*shares)) != list(SCOPES):
                return False
        return True

    async def one_round():
        seq = next(_numbers)
        with suppress(Unavailable, AssertionError):
            await publish([Notice(scope, seq, TRACE) for scope in SCOPES])
            return await eventually(lambda: is_shared_out(seq), 2)

    await eventually(one_round, 120)


async def test_a_group_shares_the_scopes_and_a_message_holds_only_ids(settings):
    async with broker.publishing(settings) as publish, member(settings, "a") as first, member(settings, "b") as other:
        async with member(settings, "a") as second:
            await until_shared_out(publish, [first, second], [other])
        stranger = KafkaProducer(**broker.client_options(settings))
        for partition, junk in enumerate([b"\xff", b"[]", b'{"scope_id": "1", "seq": 1}']):
            stranger.send(settings.kafka_topic, junk, partition=partition).get(30)
        stranger.close()
        await until_shared_out(publish, [first], [other])
    assert {notice.traceparent for notice in first + second + other} == {TRACE}

    reader = KafkaConsumer(**broker.client_options(settings), auto_offset_reset="earliest", consumer_timeout_ms=60_000)
    reader.assign([TopicPartition(settings.kafka_topic, number) for number in range(settings.kafka_partitions)])
    record = await asyncio.to_thread(next, (record for record in reader if record.key == b"7"))
    reader.close()
    assert json.loads(record.value).keys() == {"scope_id", "seq"}


async def test_the_topic_takes_no_codec_from_the_broker_and_one_that_it_has_is_removed(settings, monkeypatch):
    def codec():
        admin = KafkaAdminClient(**broker.client_options(settings))
        described = admin.describe_configs([ConfigResource("TOPIC", settings.kafka_topic)], config_filter="all")
        admin.close()
        return described["topic"][settings.kafka_topic]["compression.type"]["value"]

    def lacks_every_codec(_, compression):
        raise UnsupportedCodecError(compression)

    async with broker.publishing(settings) as publish, member(settings, "a") as heard:
        await until_shared_out(publish, [heard])
        assert codec() == "producer"
        admin = KafkaAdminClient(**broker.client_options(settings))
        compressing = ConfigResource("TOPIC", settings.kafka_topic, {"compression.type": "gzip"})
        admin.alter_configs([compressing], raise_on_unknown=False)
        admin.close()
        assert codec() == "gzip"
        monkeypatch.setattr(DefaultRecordBatch, "_assert_has_codec", lacks_every_codec)
        stranger = KafkaProducer(**broker.client_options(settings), compression_type="gzip")
        stranger.send(settings.kafka_topic, b" " * 1000, key=b"1").get(30)
        stranger.close()
        await eventually(lambda: asyncio.to_thread(lambda: codec() == "producer"), 60)
        await until_shared_out(publish, [heard])


async def test_notices_flow_again_after_the_broker_comes_back_empty(server, settings):
    if not server:
        pytest.skip("needs a broker that the test may stop")
    async with broker.publishing(settings) as publish, member(settings, "a") as heard:
        await until_shared_out(publish, [heard])
        await publish([Notice(scope, 0) for scope in SCOPES] * 100)  # so the old offsets lie far past the new end
        await until_shared_out(publish, [heard])
        await server.kill()
        with pytest.raises(Unavailable, match="Kafka did not answer"):
            await publish([Notice(1, 1)])
        await server.start()
        await until_shared_out(publish, [heard])


async def frame(reader):
    size = await reader.readexactly(4)
    return size + await reader.readexactly(int.from_bytes(size))


async def test_mutual_tls_and_a_sasl_login(tmp_path, monkeypatch):
    """Tansu's build serves no TLS and keeps no users, so a relay in front of it does both."""
    certificate, key = loopback_certificate(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate, key)
    context.verify_mode = ssl.CERT_REQUIRED
    server = tansu(tmp_path, advertised=(front := free_address()))

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
        writer.close()

    async def relay(reader, writer):
        answers, questions = await asyncio.open_connection(*server.address.split(":"))
        while True:
            request = await frame(reader)
            api, version, correlation = struct.unpack_from(">hh4s", request, 4)
            if api == API_VERSIONS:
                questions.write(request)
                writer.write(await frame(answers))
            elif api == SASL_HANDSHAKE:
                reply = correlation + struct.pack(">hih5s", 0, 1, 5, b"PLAIN")
                writer.write(len(reply).to_bytes(4) + reply)
            else:
                assert api == SASL_AUTHENTICATE
                error = (0 if b"\0cairn\0hunter2" in request else SASL_AUTHENTICATION_FAILED).to_bytes(2)
                # No message, no token and no expiry, in the version's own encoding.
                reply = correlation + [error + bytes(6), error + bytes(14), b"\0" + error + b"\0\1" + bytes(9)][version]
                writer.write(len(reply).to_bytes(4) + reply)
                break
        await asyncio.gather(copy(reader, questions), copy(answers, writer))

    async def publish(password="hunter2", **files):
        login = {"kafka_sasl_mechanism": "PLAIN", "kafka_sasl_username": "cairn", "kafka_sasl_password": password}
        settings = BrokerSettings(kafka_brokers=front, kafka_security_protocol="SASL_SSL", **login, **files)
        async with broker.publishing(settings) as to:
            await to([Notice(1, 1)])

    await server.start()
    try:
        async with await asyncio.start_server(relay, *front.split(":"), ssl=context):
            before = set(threading.enumerate())
            with monkeypatch.context() as patch, pytest.raises(Unavailable):
                patch.setattr(broker, "_TIMEOUT_MS", 1500)  # which a refused client waits out
                await publish(kafka_cert_file=certificate, kafka_key_file=key)
            assert not [thread for thread in set(threading.enumerate()) - before if "kafka" in thread.name]
            files = {"kafka_ca_file": certificate, "kafka_cert_file": certificate, "kafka_key_file": key}
            with pytest.raises(Unavailable, match="refused the login"):
                await publish("stale", **files)
            await publish(**files)
    finally:
        await server.kill()


async def test_a_missing_acl_is_named(tmp_path):
    """Kafka leaves a topic that a login may not describe out of its list, and refuses to create it. Tansu has no
    ACLs, so a relay puts that refusal into its answer."""
    server, topic = tansu(tmp_path, advertised=(front := free_address())), b"cairn.events"

    async def relay(reader, writer):
        answers, questions = await asyncio.open_connection(*server.address.split(":"))
        with suppress(asyncio.IncompleteReadError, OSError):
            while request := await frame(reader):
                questions.write(request)
                reply = bytearray(await frame(answers))
                api, version = struct.unpack_from(">hh", request, 4)
                if api == CREATE_TOPICS:
                    after_the_name = reply.index(topic) + len(topic) + 16 * (version >= 7)  # and its id
                    struct.pack_into(">h", reply, after_the_name, TOPIC_AUTHORIZATION_FAILED)
                writer.write(reply)
        writer.close()
        questions.close()

    await server.start()
    try:
        async with (
            await asyncio.start_server(relay, *front.split(":")),
            broker.publishing(BrokerSettings(kafka_brokers=front)) as publish,
        ):
            with pytest.raises(Unavailable, match="lacks an ACL for the topic"):
                await publish([Notice(1, 1)])
    finally:
        await server.kill()


@pytest.mark.parametrize(
    "given",
    [
        {"kafka_security_protocol": "SASL_SSL"},
        {"kafka_sasl_username": "cairn", "kafka_sasl_password": "hunter2"},
        {"kafka_ca_file": __file__},
    ],
)
def test_half_a_security_setup_is_refused(given):
    with pytest.raises(ValidationError) as refusal:
        BrokerSettings(**given)
    assert "hunter2" not in str(refusal.value)
