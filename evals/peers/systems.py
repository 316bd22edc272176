"""One interface to Cairn and its peers."""

import asyncio
import http.client
import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Protocol

from psycopg.conninfo import conninfo_to_dict

from cairn_core.data_folder import DataFolder
from cairn_core.text.stop_words import STOP_WORDS
from cairn_embedder.models.downloads import model_file
from cairn_embedder.policy import MINILM
from cairn_runtime.settings import CacheSettings
from cairn_server.local.postgres import owned_postgres
from cairn_server.local.programs import install_from_conda_forge
from evals.beir import Document, Question
from evals.mcp_client import McpClient
from evals.scratch import Scratch, scratch_cairn

_HASH = re.compile(r"[Hh]ash: ([0-9a-f]{64})")
_MEM0 = ("mem0ai==2.2.1", "tokenizers<1")
_MEM0_WORKER = Path(__file__).with_name("mem0_worker.py")


class System(Protocol):
    name: str
    last_call_s: float

    def write(self, document: Document) -> list[str]:
        """Returns the ids that a search would give for it."""

    def search(self, question: Question) -> list[str]: ...

    def settle(self) -> None:
        """Waits for any work that writes left behind."""

    def reconnect(self) -> None:
        """A server may have closed an idle connection."""


def _environment(name: str, *requirements: str) -> Path:
    """Returns its bin folder. Python comes from conda-forge, since not every build can load SQLite extensions."""
    folder = CacheSettings().cache_dir / "peers" / re.sub(r"\W+", "-", f"{name} {requirements[0]}")
    if not (folder / "complete").exists():
        shutil.rmtree(folder, ignore_errors=True)
        asyncio.run(install_from_conda_forge(["python 3.11.*", "pip"], folder, folder.parent / "downloads"))
        subprocess.run([folder / "bin" / "python", "-m", "pip", "install", "--quiet", *requirements], check=True)
        (folder / "complete").touch()
    return folder / "bin"


def _copy_model(folder: Path) -> None:
    """Without its file's padding to 128 tokens, which would slow a peer, and with the length that Cairn reads."""
    folder.mkdir(parents=True)
    shutil.copy(model_file(MINILM, ["onnx/model_quantized.onnx"]), folder / "model.onnx")
    tokenizer = json.loads(model_file(MINILM, ["tokenizer.json"]).read_bytes())
    tokenizer["padding"], tokenizer["truncation"]["max_length"] = None, 256
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


def _isolated(home: Path, **settings: str) -> dict[str, str]:
    quiet = {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "DO_NOT_TRACK": "1"}
    return {"HOME": str(home), "PATH": os.defpath, **quiet, **settings}


def _text(document: Document) -> str:
    return f"{document.title}\n{document.text}".strip()


class _OverMcp:
    def __init__(self, url: str, token: str = "") -> None:
        self._reach = (url, token)
        self._client = McpClient(url, token)
        self.last_call_s = 0.0

    def _call(self, tool: str, **arguments: Any) -> Any:
        result = self._client.call(tool, **arguments)
        self.last_call_s = self._client.last_call_s
        return result

    def settle(self) -> None:
        pass

    def reconnect(self) -> None:
        self._client = McpClient(*self._reach)


class Cairn(_OverMcp):
    name = "Cairn"

    def __init__(self, scratch: Scratch, groups: list[str]) -> None:
        self._scratch = scratch
        self._scopes = {group: f"bench/group{number}" for number, group in enumerate(groups)}
        super().__init__(scratch.mcp_url, scratch.new_org("bench", list(self._scopes.values())))

    def write(self, document: Document) -> list[str]:
        made = self._call(
            "memory_create",
            title=document.title[:300],
            body=document.text.strip() or document.title,
            scope=self._scopes[document.group],
        )
        return [made["memory"]["id"]]

    def search(self, question: Question) -> list[str]:
        found = self._call("memory_search", query=question.text, scope=self._scopes[question.group], limit=10)
        return [hit["id"] for hit in found["results"]]

    def settle(self) -> None:
        self._scratch.wait_until_embedded()
        self._scratch.wait_until_idle(patience_s=1800)


class McpMemoryService(_OverMcp):
    name = "mcp-memory-service"

    def write(self, document: Document) -> list[str]:
        return _HASH.findall(
            self._call("memory_store", content=_text(document), metadata={"tags": [document.group or "all"]})
        )[:1]

    def search(self, question: Question) -> list[str]:
        return _HASH.findall(
            self._call("memory_search", query=question.text, mode="hybrid", limit=10, tags=[question.group or "all"])
        )


class Mem0:
    """Timed inside its own process, with no transport."""

    name = "mem0"

    def __init__(self, worker: "subprocess.Popen[str]") -> None:
        self._worker = worker
        self.last_call_s = 0.0

    def _ask(self, *request: str) -> list[str]:
        assert self._worker.stdout
        print(json.dumps(request), file=self._worker.stdin, flush=True)
        ids, self.last_call_s = json.loads(self._worker.stdout.readline())
        return list(ids)

    def write(self, document: Document) -> list[str]:
        return self._ask("write", _text(document), document.group or "all")

    def search(self, question: Question) -> list[str]:
        return self._ask("search", question.text, question.group or "all")

    def settle(self) -> None:
        pass

    def reconnect(self) -> None:
        pass


class Mem0Server:
    """Signed in with the admin's key, its quickest way: a user's key costs a bcrypt check on each call."""

    name = "mem0-server"

    def __init__(self, port: int, key: str) -> None:
        self._connection = http.client.HTTPConnection("127.0.0.1", port, timeout=300)
        self._headers = {"Content-Type": "application/json", "X-API-Key": key}
        self.last_call_s = 0.0

    def _post(self, path: str, **fields: Any) -> list[str]:
        body, started = json.dumps(fields).encode(), time.perf_counter()
        self._connection.request("POST", path, body, self._headers)
        response = self._connection.getresponse()
        text = response.read()
        self.last_call_s = time.perf_counter() - started
        if response.status != 200:
            raise SystemExit(f"mem0's server answered {response.status}: {text[:200]!r}")
        return [hit["id"] for hit in json.loads(text)["results"]]

    def write(self, document: Document) -> list[str]:
        messages = [{"role": "user", "content": _text(document)}]
        return self._post("/memories", messages=messages, user_id=document.group or "all", infer=False)

    def search(self, question: Question) -> list[str]:
        return self._post("/search", query=question.text, filters={"user_id": question.group or "all"}, top_k=10)

    def settle(self) -> None:
        pass

    def reconnect(self) -> None:
        self._connection.close()
        self._connection.connect()


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _once_listening(connect: Callable[[], System], process: "subprocess.Popen[str]", home: Path) -> System:
    while process.poll() is None:
        with suppress(ConnectionError):
            (system := connect()).reconnect()
            return system
        time.sleep(0.2)
    raise SystemExit(f"{home.name} did not start:\n{(home / 'log').read_text()[-2000:]}")


@contextmanager
def _running(command: list[Any], home: Path, environment: dict[str, str]) -> Iterator["subprocess.Popen[str]"]:
    pipe = subprocess.PIPE
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(command, env=environment, cwd=home, stdin=pipe, stdout=pipe, stderr=log, text=True) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def cairn(groups: list[str]) -> Iterator[System]:
    with scratch_cairn() as scratch:
        yield Cairn(scratch, groups)


@contextmanager
def mcp_memory_service(home: Path) -> Iterator[System]:
    programs = _environment("server", "mcp-memory-service[sqlite]==12.4.0", "tokenizers<1")
    _copy_model(home / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx")
    port = _free_port()
    # Left on, its deduplication would refuse the very duplicates that gitbugs asks for.
    off = (
        "MDNS_ENABLED",
        "SEMANTIC_DEDUP_ENABLED",
        "QUALITY_SYSTEM_ENABLED",
        "BACKUP_ENABLED",
        "MEMORY_ONNX_ALLOW_DOWNLOAD",
    )
    settings = {f"MCP_{name}": "false" for name in off} | {
        "MCP_MEMORY_USE_ONNX": "true",
        "MCP_ALLOW_ANONYMOUS_ACCESS": "true",
    }
    command = [programs / "memory", "server", "--streamable-http", "--sse-host=127.0.0.1", f"--sse-port={port}"]
    with _running(["sh", "-c", 'exec "$@" >&2', "sh", *command], home, _isolated(home, **settings)) as process:
        yield _once_listening(lambda: McpMemoryService(f"http://127.0.0.1:{port}/mcp"), process, home)


@contextmanager
def mem0(home: Path) -> Iterator[System]:
    programs = _environment("library", *_MEM0, "fastembed")
    _copy_model(home / "model")
    (home / "model" / "english.txt").write_text("\n".join(STOP_WORDS))
    command = [programs / "python", "-I", _MEM0_WORKER]
    with _running(command, home, _isolated(home, MEM0_TELEMETRY="False")) as worker:
        yield Mem0(worker)


@contextmanager
def mem0_server(home: Path, checkout: Path) -> Iterator[System]:
    """The server in a checkout of mem0ai/mem0, on a PostgreSQL of its own with the same settings as Cairn's."""
    server = checkout.absolute() / "server"
    programs = _environment("server", *_MEM0, "onnxruntime", "psycopg[binary]", "-r", str(server / "requirements.txt"))
    _copy_model(home / "model")
    port, key = _free_port(), secrets.token_hex(16)
    (home / "data").mkdir()
    with owned_postgres(DataFolder.at(home / "data")) as url:
        database = conninfo_to_dict(url)
        environment = _isolated(
            home,
            MEM0_TELEMETRY="False",
            PGHOST=str(database["host"]),  # a socket's folder, which the server's URLs cannot hold
            POSTGRES_HOST="",
            POSTGRES_USER=str(database["user"]),
            APP_DB_NAME=str(database["dbname"]),
            HISTORY_DB_PATH=str(home / "history.db"),
            ADMIN_API_KEY=key,
            JWT_SECRET=key,
            OPENAI_API_KEY="unused",
            OPENAI_BASE_URL=f"http://127.0.0.1:{port}/never-called",
            PYTHONDONTWRITEBYTECODE="1",
        )
        migrate = [str(programs / "alembic"), "upgrade", "head"]
        subprocess.run(migrate, cwd=server, env=environment | {"PYTHONPATH": "."}, check=True, capture_output=True)
        command = [programs / "python", "-I", "-B", _MEM0_WORKER, server, str(port)]
        with _running(["sh", "-c", 'exec "$@" >&2', "sh", *command], home, environment) as process:
            yield _once_listening(lambda: Mem0Server(port, key), process, home)
