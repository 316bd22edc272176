import asyncio
import json
import subprocess
import sys
import tomllib
import venv
from pathlib import Path

import httpx2
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from cairn_client import Cairn, CairnError
from tests.support.instance import environment, stop

ROOT = Path(__file__).parents[2]
PIP = (sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check")
SCRIPT = """
import ast, importlib, importlib.util, pathlib, sys
import cairn_client

library = pathlib.Path(cairn_client.__file__).parents[1]
for path in library.glob("cairn_cli*/**/*.py"):
    if path.stem == "credentials":  # the masking extra
        continue
    for node in ast.walk(ast.parse(path.read_bytes())):  # those inside functions too
        if isinstance(node, (ast.Import, ast.ImportFrom)):
            name = getattr(node, "module", None) or node.names[0].name
            if not name.startswith(("cairn_server", "keyring")):  # the second is an extra
                importlib.import_module(name)
assert not any(map(importlib.util.find_spec, ["grpc", "psycopg", "onnxruntime", "numpy", "cairn_api", "cairn_db"]))
with cairn_client.Cairn() as cairn:
    cairn.add("The walrus queue holds 42 jobs.", scope=cairn.scope)
    print(cairn.search("walrus queue")["results"][0]["snippet"])
"""


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """Installed before a test moves to its scratch home, which has no settings for pip."""
    folder = tmp_path_factory.mktemp("light")
    venv.create(folder, symlinks=True)
    install = ["install", "--no-compile", "--constraint", ROOT / "constraints.txt", ROOT / "client"]
    subprocess.run([*PIP, "--python", folder, *install], check=True)
    return folder / "bin"


def test_the_client_asks_for_the_servers_versions():
    client, server = (
        tomllib.loads((ROOT / name / "pyproject.toml").read_text())["project"] for name in ("client", ".")
    )
    assert {
        *client["dependencies"],
        *(need for extra in client["optional-dependencies"].values() for need in extra),
    } < set(server["dependencies"])
    assert all(client[name] == server[name] for name in ("version", "requires-python", "scripts"))


async def test_the_client_alone_records_finds_and_answers_a_hook(programs, work, team):
    async def run(program, *arguments, status=0):
        variables = environment(**work.settings, scope=team.scope)
        options = {"env": variables, "cwd": work.repo, "input": "{}", "capture_output": True, "text": True}
        ran = await asyncio.to_thread(subprocess.run, [programs / program, *arguments], **options)
        assert ran.returncode == status, ran.stderr
        return ran.stdout + ran.stderr

    assert "42 jobs" in await run("python", "-c", SCRIPT)
    await run("cairn", "add", "Deploy on Tuesdays.", "--scope", team.scope, "--request-review")
    assert '"Deploy on Tuesdays."' in await run("cairn", "reviews")
    assert "additionalContext" in await run("cairn", "brief", "--hook", "codex")
    key = Ed25519PrivateKey.generate().private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
    work.write({"docs/plain.md": "# Plain\n\nNothing secret.\n", "docs/key.md": f"# Key\n\n{key}"})
    assert "cairn-client[masking]" in await run("cairn", "import", "docs", status=1)
    assert "Plain" in await work.memories()
    assert "pip install" in await run("cairn", "admin", "token", "create", "--json", status=1)
    assert (await run("cairn", "--version")).strip() == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "version"
    ]


async def test_the_servers_wheel_does_the_main_job_after_the_client_came_and_went(tmp_path, migrated_database):
    """Outside the checkout. It borrows this environment's libraries, so that nothing large is installed."""
    venv.create(tmp_path, symlinks=True)
    python, pip = tmp_path / "bin/python", (*PIP, "--python", tmp_path)
    subprocess.run([*pip, "install", "--no-deps", "--no-compile", ROOT, ROOT / "client"], check=True)
    subprocess.run([*pip, "uninstall", "--yes", "cairn-client"], check=True)
    (packages,) = tmp_path.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(str(Path(pytest.__file__).parents[1]))
    variables = environment(database_url=migrated_database(), embedder="none", data=tmp_path / "data")
    options = {"cwd": tmp_path, "env": variables}

    def cairn(*arguments):  # pip took the script, which both had
        return subprocess.check_output([python, "-m", "cairn_cli", *arguments], text=True, **options)

    up = ("up", "--port", "0", "--portal-port", "0", "--json")
    process = await asyncio.create_subprocess_exec(python, "-m", "cairn_cli", *up, stdout=subprocess.PIPE, **options)
    try:
        urls = json.loads(await process.stdout.readline())
        variables["CAIRN_URL"] = urls["mcp_url"]
        variables["CAIRN_TOKEN"] = cairn("admin", "token", "create", "local", "admin").strip()
        cairn("add", "The walrus queue holds 42 jobs.", "--scope", "local")
        assert "42 jobs" in cairn("recall", "walrus queue")
        assert "cairn-hand-over" in cairn("list", "--kind", "skill")
        assert httpx2.get(urls["login_url"], trust_env=False).is_success  # a page, so the templates are there
    finally:
        await stop(process)


async def test_the_api_pages_for_its_caller_and_raises_the_tools_errors(work, team):
    def script():
        with Cairn(team.writer.mcp_url, team.writer.token, team.scope) as cairn:
            body = "A line of the handbook.\n" * 3000 + "The end."
            memory = cairn.add(body, scope=team.scope, tags=["a", "b"], request_review=True)["memory"]
            assert memory["body"] == cairn.get(memory["id"])["body"] == body
            assert cairn.add("Mine alone.")["memory"]["scope"] == "personal"
            assert len(list(cairn.list(limit=1))) == 2
            assert cairn.recall("handbook line")["passages"][0]["id"] == memory["id"]
            cairn.update(memory["id"], 1, body="Shorter.")
            assert [review["revision"] for review in cairn.reviews()] == [2]
            with pytest.raises(CairnError) as refusal:
                cairn.update(memory["id"], 1, body="Too late.")
            assert (refusal.value.code, refusal.value.details["current_revision"]) == ("conflict", 2)

    await asyncio.to_thread(script)
