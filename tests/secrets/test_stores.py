"""Values from a real Vault, SOPS and keychain. 1Password needs an account, so `op` is a stand-in."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import keyring
import pytest
from keyring.backends import fail

from cairn_client import Cairn, SetupError
from cairn_client.secret_stores import read_value
from cairn_core.kinds.secret_references import parse_reference
from tests.conftest import missing
from tests.support.clients import eventually
from tests.support.instance import CAIRN, environment
from tests.support.programs import program
from tools.processes import free_address


def read(reference):
    return read_value(parse_reference(reference))


def failure(reference):
    with pytest.raises(SetupError) as raised:
        read(reference)
    return str(raised.value)


def put_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")


@pytest.fixture
async def vault(work, monkeypatch):
    """Over TLS, with an authority of its own."""
    command, address = program("vault"), free_address()  # in this order, since a download takes time
    authority, log = work.home / "vault-ca.pem", work.home / "vault.log"
    options = [f"-dev-listen-address={address}", "-dev-root-token-id=root", f"-dev-tls-cert-dir={work.home}"]
    with log.open("w") as out:
        server = subprocess.Popen([command, "server", "-dev-tls", *options], stdout=out, stderr=out)

    async def is_ready():
        assert server.poll() is None, log.read_text()
        return "Root Token" in log.read_text()

    try:
        await eventually(is_ready)
        for name, value in {"ADDR": f"https://{address}/", "TOKEN": "root", "CACERT": str(authority)}.items():
            monkeypatch.setenv(f"VAULT_{name}", value)
        yield
    finally:
        server.kill()
        server.wait()


async def test_a_command_gets_a_value_from_vault(vault, work, team, monkeypatch, capfd):
    values = json.dumps({"key": "zq7-Lm2-Rk93", "port": 5432})
    subprocess.run([program("vault"), "kv", "put", "secret/web/pay ments", "-"], input=values, text=True, check=True)
    reference = "vault://secret/web/pay ments#key"
    await team.approved("For payments.", kind="secret", title="STRIPE_KEY", spec={"reference": reference})
    capfd.readouterr()
    script = 'test "$STRIPE_KEY" = zq7-Lm2-Rk93 && echo "is $STRIPE_KEY"; exit 3'
    await work.run("run", "--secret", "STRIPE_KEY", "--", "sh", "-c", script, scope=team.scope, status=3)
    assert capfd.readouterr().out == "is ***\n"
    client = Cairn(team.reader.mcp_url, team.reader.token, team.scope)
    assert await asyncio.to_thread(client.secret, "STRIPE_KEY") == "zq7-Lm2-Rk93"
    assert "zq7" not in team.org.instance.log()

    assert read(reference.replace("#key", "#port")) == "5432"
    assert "no key other" in failure(reference.replace("#key", "#other"))
    assert "404" in failure("vault://secret/data/web#key")
    monkeypatch.delenv("VAULT_TOKEN")
    assert read(reference) == "zq7-Lm2-Rk93"  # with the token that a sign-in left in the home folder
    monkeypatch.setenv("VAULT_TOKEN", "expired")
    assert "403" in failure(reference)
    monkeypatch.delenv("VAULT_CACERT")
    assert "CERTIFICATE_VERIFY_FAILED" in failure(reference)
    monkeypatch.delenv("VAULT_ADDR")
    assert "Set VAULT_ADDR" in failure(reference)


async def test_sops_decrypts_a_file_inside_the_repository(work, team, monkeypatch, capfd):
    put_on_path(monkeypatch, Path(program("sops")).parent)
    made = subprocess.run([program("age-keygen")], capture_output=True, text=True, check=True)
    monkeypatch.setenv("SOPS_AGE_KEY", made.stdout)
    files = {"deploy/a.yaml": "db:\n  password: |\n    two\n    lines\ntls.key: é\npin: 1234\n", "b.env": "TOKEN=a=b\n"}
    work.write(files)
    for name in files:
        subprocess.run(["sops", "encrypt", "-i", "--age", made.stderr.split()[-1], work.repo / name], check=True)

    await team.approved("For deploys.", kind="secret", title="DEPLOY_TOKEN", spec={"reference": "sops://b.env#TOKEN"})
    await team.approved("Deploy.", kind="task", spec={"schedule": "DTSTART:20200101T000000Z\nRRULE:FREQ=DAILY"})
    script = 'test "$DEPLOY_TOKEN" = a=b && echo "$(cat) $DEPLOY_TOKEN"'
    await work.run("task", "run", "--once", "--", *CAIRN, "run", "--secret", "DEPLOY_TOKEN", "--", "sh", "-c", script)
    assert "Deploy. ***\n" in capfd.readouterr().out

    monkeypatch.chdir(work.repo / "deploy")

    keys = ("deploy/a.yaml#db.password", "deploy/a.yaml#tls.key", "deploy/a.yaml#pin", "b.env#TOKEN")
    assert [read(f"sops://{key}") for key in keys] == ["two\nlines\n", "é", "1234", "a=b"]
    assert "several values" in failure("sops://deploy/a.yaml#db")
    assert "no such file" in failure("sops://a.yaml#pin")
    (work.repo / "b.env").rename(work.home / "b.env")
    (work.repo / "b.env").symlink_to(work.home / "b.env")
    assert "out of the repository" in failure("sops://b.env#TOKEN")
    monkeypatch.delenv("SOPS_AGE_KEY")
    assert "`sops` failed" in failure("sops://deploy/a.yaml#pin")


def test_1password_is_given_the_reference_as_one_argument(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "Install it" in failure("op://a/b/c")
    (tmp_path / "op").write_text('#!/bin/sh\necho "$# $1 $2"\n')
    (tmp_path / "op").chmod(0o755)
    assert read("op://Team Vault/a --out-file x/key") == "2 read op://Team Vault/a --out-file x/key"


_IN_A_SESSION = """
printf unlock | gnome-keyring-daemon --unlock --components=secrets >/dev/null 2>&1
echo zq7-Lm2-Rk93 | "$0" -m keyring set stripe me
"$@" --secret OWN_KEY -- sh -c 'test "$OWN_KEY" = zq7-Lm2-Rk93 && echo "is $OWN_KEY"'
"$@" --secret OTHER_KEY -- true
"""


async def test_a_personal_secret_comes_from_the_keychain(work, team, monkeypatch):
    if not (shutil.which("gnome-keyring-daemon") and shutil.which("dbus-run-session")):
        missing("needs the system packages gnome-keyring and dbus-daemon")
    for name, user in (("OWN_KEY", "me"), ("OTHER_KEY", "you")):
        own = await team.maintainers_agent.write(
            name, kind="secret", title=name, spec={"reference": f"keyring://stripe/{user}"}
        )
        await team.maintainer.post(f"/memories/{own['id']}/enable", revision=1)
    variables = environment(**work.settings | {"token": team.maintainers_agent.token, "scope": "personal"})
    variables.pop("GNOME_KEYRING_CONTROL", None)  # with a bus and folders of its own, it cannot meet the developer's
    command = ["dbus-run-session", "--", "sh", "-c", _IN_A_SESSION, sys.executable, *CAIRN, "run"]
    options = {
        "env": variables | {"XDG_RUNTIME_DIR": str(work.home)},
        "capture_output": True,
        "text": True,
        "timeout": 60,
    }
    ran = await asyncio.to_thread(subprocess.run, command, **options)
    assert (ran.stdout, ran.returncode, "no such entry" in ran.stderr) == ("is ***\n", 1, True), ran.stderr

    monkeypatch.setattr(keyring.core, "_keyring_backend", fail.Keyring())  # as on a server, which has none
    assert "cannot be opened" in failure("keyring://stripe/me")
