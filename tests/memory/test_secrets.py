"""Credentials are refused in every text, and things that only look like them are not."""

import base64
import secrets
import tarfile
import uuid

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from cairn_cli.importer.discovery import read_all
from cairn_cli.importer.sync.credentials import masked
from cairn_core.errors import SecretDetected
from cairn_core.proofs import new_secret
from cairn_core.secret_scan import SecretScanner
from cairn_runtime.settings import CacheSettings


@pytest.fixture(scope="module")
def scanner():
    return SecretScanner(CacheSettings().cache_dir)


def private_keys():
    forms = serialization.PrivateFormat
    for key, form in (
        (rsa.generate_private_key(65537, 2048), forms.TraditionalOpenSSL),
        (rsa.generate_private_key(65537, 2048), forms.PKCS8),
        (ec.generate_private_key(ec.SECP256R1()), forms.TraditionalOpenSSL),
        (ed25519.Ed25519PrivateKey.generate(), forms.PKCS8),
        (ed25519.Ed25519PrivateKey.generate(), forms.OpenSSH),
    ):
        yield key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption()).decode()


@pytest.mark.parametrize(
    "text",
    [
        "Fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        f"Request {uuid.UUID(int=0x1234567890ABCDEF1234567890ABCDEF)}",
        "disk-usage-alert-threshold-for-staging",
        "fix/812-RetryV2-backoff",
        "API_KEY=${API_KEY}",
        "password = os.environ['DB_PASSWORD']",
        "api_key: settings.stripe_api_key2",
        "The password: rotated quarterly",
        "secret: prod/payments/db-v2",
        "postgres://user:password@localhost:5432/app",
        'curl -H "Authorization: Bearer YOUR_API_TOKEN" https://example.com',
        "oracle://scott:tiger@db.internal/orders",
        "password: " + base64.b64encode(b"secret123\n").decode(),
        "password: SCRAM-SHA-256$<rounds and salt>$<stored key>",
        "POSTGRES_PASSWORD=mysecretpassword1",
        "password: P@ssw0rd!",
        "aws_access_key_id = AKIAIOSFODNN7EXAMPLE",
        "Authorization: Basic " + base64.b64encode(b"user:password").decode(),
    ],
)
def test_k1_lookalikes_pass(scanner, text):
    assert scanner.refuse_secrets({"body": text}) is None


def test_credentials_are_refused(scanner):
    password = "kR7q" + "Zp2mW9xL"
    texts = [
        f"password={password}",
        f"api_key = '{secrets.token_hex(16)}7'",
        f"postgres://app:{password}@db.internal/app",
        f"postgres://scott:tiger{password}@db.internal/app",
        f"password={password}$ab",
        "password: " + base64.b64encode(password.encode()).decode(),
    ]
    for text in (*private_keys(), *texts, new_secret("pat")):
        with pytest.raises(SecretDetected, match=r"on line [23],"):
            scanner.refuse_secrets({"body": f"Use this:\n{text}\n"})


@pytest.mark.parametrize(
    ("name", "form", "line"),
    [
        ("a.md", "---\ntitle: Clé\n---\n\nÉté:\n\n```\n{}\n```\nThe end.", 8),
        ("a.rst", "Clé\r\n===\r\n\r\nÉté::\r\n\r\n{}\r\n\r\nThe end.", 6),
        ("a.html", "<html>\n<head>\n<title>Clé</title>\n</head>\n<pre>\n{}\n</pre><p>The end.", 6),
        ("a.adoc", "= Clé\n:toc:\n\n// Été\n----\n{}\n----\nThe end.", 6),
    ],
)
def test_a_masked_page_passes_and_the_files_own_line_is_named(scanner, tmp_path, name, form, line):
    value, token, key = "kR7q" + "Zp2mW9xL", new_secret("pat"), next(private_keys())
    for written, parts in (
        (f"postgres://app:{value}@db.internal/app, or {value}", [value]),
        (f"password={value} {token}", [value, token]),
        (base64.b64encode(f"token: {token}".encode()).decode(), None),
        (key, key.split("\n")[1:-2]),
    ):
        (path := tmp_path / name).write_bytes(form.format(written).encode())
        result = masked(read_all([path]).records[0])
        assert result.places == [f"{path}:{line}"]
        assert not [part for part in parts or [written[20:60]] if part in result.record.body]
        assert result.record.body.endswith("The end.")
        scanner.refuse_secrets({"title": result.record.title, "body": result.record.body})


async def test_k2_nothing_is_stored_or_echoed_from_any_field(cairn, team):
    memory, token, key = await team.note("Clean."), new_secret("pat"), next(private_keys())
    about = {"id": memory["id"]}
    attempts = [("memory_create", {}, "body", key)]
    attempts += [("memory_create", {"body": "x"}, field, token) for field in ("title", "tags", "source", "anchors")]
    attempts += [
        ("memory_update", about | {"expected_revision": 1}, "body", token),
        ("memory_retire", about | {"expected_revision": 1}, "reason", token),
        ("memory_approve", about | {"revision": 1}, "note", token),
        ("memory_flag", about | {"revision": 1}, "reason", token),
    ]
    for tool, arguments, field, secret in attempts:
        refusal = await team.writer.refusal(tool, **arguments, **{field: secret})
        assert (refusal["error"], refusal["field"], bool(refusal["rule"])) == ("secret_detected", field, True)
        assert secret[40:55] not in str(refusal)
    assert [event["type"] for event in (await team.writer.get(**about, history=True))["events"]] == ["created"]
    assert (
        await team.maintainer.decide(await team.writer.ask_review(memory), "reject", reason=token)
    ).status_code == 400
    assert (await cairn.admin("scope", "create", team.scope, "--description", token)).status == 1
    assert (await team.writer.list())["total"] == 1


def test_no_sample_file_is_refused(scanner, outside_data):
    refused, scanned = [], 0
    with tarfile.open(outside_data / "samples" / "team-files.tar.gz") as samples:
        for member in filter(tarfile.TarInfo.isfile, samples):
            scanned += 1
            try:
                scanner.refuse_secrets({member.name: samples.extractfile(member).read().decode(errors="replace")})
            except SecretDetected as refusal:
                refused.append(refusal.details)
    assert (refused, scanned > 100) == ([], True)
