"""Credentials are refused in every text, and things that only look like them are not."""

import base64
import random
import tarfile
import uuid

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from cairn_cli.importer.discovery import read_all
from cairn_cli.importer.sync.credentials import masked
from cairn_core.errors import SecretDetected
from cairn_core.proofs import new_secret
from cairn_core.scanning.secret_scan import SecretScanner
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
        f"api_key = '{random.Random(1).randbytes(16).hex()}7'",
        f"postgres://app:{password}@db.internal/app",
        f"postgres://scott:tiger{password}@db.internal/app",
        f"password={password}$ab",
        "password: " + base64.b64encode(password.encode()).decode(),
    ]
    for text in (*private_keys(), *texts, new_secret("pat")):
        with pytest.raises(SecretDetected, match=r"on line [23],"):
            scanner.refuse_secrets({"body": f"Use this:\n{text}\n"})


STATING = """
Staging Redis password is {}
The password for the staging database is `{}`.
The admin password on db1.internal was changed to "{}" on Monday.
We reset the Grafana password to {}, tell nobody.
**Password:** {}
| Wi-Fi password | {} |
pw: {}
Log in as deploy with password {}
Sign in to Jenkins with admin / {}
The staging credentials are admin:{}
Use {} as the root password.
{} is the password for the VPN
The keystore's passphrase is now '{}'.
Das Passwort für Redis ist {}
数据库密码是{}
redis-cli -h cache -a {} ping
mysql -u root -p{} shop
curl -u ci:{} https://ci.internal
CREATE ROLE app LOGIN PASSWORD '{}';
"""
ABOUT_PASSWORDS = """
The password is rotated every 90 days, and is stored in Vault2Prod.
The password is base64-encoded. The password is SCRAM-SHA-256. The password is 12-character minimum.
The password hasher is PBKDF2PasswordHasher, and the password policy is NIST800-63B.
The password is Argon2id hashed; before, the password was PBKDF2-HMAC-SHA256.
The password was moved to KeePass2Vault. The password is in 1Password. Passwords: 1Password.
The password is auto-generated. The password is case-sensitive. The password is one-time-use-only.
The password is $REDIS_PASSWORD2, or the password is <your-password-1>, or the password is DB_PASSWORD_2.
The password is op://prod/redis2/password and the secret is cluster-example-app2.
The default password is changeme123, and the test password is hunter2.
The password for that is in the vault. Its host is db01prod.
The login is jsmith2@corp.com, the login is jsmith2, and the cache key is user42Profile.
Password reset: PROJ-1234. Password: see RFC7617. The token is RS256-signed. First pass: 2026-01-05.
The API key is dGVzdC1hcGkta2V... and the password is kR7qZp2…
Use Argon2id as the password hash. BCrypt2y is the password scheme.
Ask for the password 24hours ahead, with mysql -u root -p shop2024 or --password-file creds2.txt
"""


def test_a_password_in_a_sentence_is_refused_and_prose_about_passwords_is_not(scanner):
    values = ["Wint3r" + "IsC0ming9", "tr0ub4" + "dor&3", "Summer" + "2026!", "plum-otter-" + "vivid-lantern"]
    stating = [(form.format(value), value) for form in STATING.strip().splitlines() for value in values]
    stating.append((f"Our Datadog API key is {(key := random.Random(2).randbytes(16).hex() + 'a7')}.", key))
    assert [text for text, value in stating if value not in "".join(scanner.secrets_in(text))] == []
    assert [text for text in ABOUT_PASSWORDS.splitlines() if scanner.secrets_in(text)] == []
    with pytest.raises(SecretDetected, match="on line 2,") as refusal:
        scanner.refuse_secrets({"body": f"Été\n{stating[0][0]}"})
    assert values[0] not in str(refusal.value.as_json())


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
        (f"The password is {value}.", [value]),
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
