"""One interface to Cairn and its peers."""

import asyncio
import json
import os
import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from cairn_core.text.stop_words import STOP_WORDS
from cairn_embedder.models.downloads import model_file
from cairn_embedder.policy import MINILM
from cairn_runtime.settings import CacheSettings
from cairn_server.local.programs import install_from_conda_forge
from evals.beir import Document, Question
from evals.mcp_client import McpClient
from evals.scratch import Scratch, scratch_cairn

_HASH = re.compile(r"[Hh]ash: ([0-9a-f]{64})")


class System(Protocol):
    name: str
    last_call_s: float

    def write(self, document: Document) -> list[str]:
        """Returns the ids that a search would give for it."""

    def search(self, question: Question) -> list[str]: ...

    def settle(self) -> None:
        """Waits for any work that writes left behind."""


def _environment(*requirements: str) -> Path:
    """Returns its bin folder. Python comes from conda-forge, since not every build can load SQLite extensions."""
    folder = CacheSettings().cache_dir / "peers" / re.sub(r"\W+", "-", requirements[0])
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
        self._client = McpClient(*self._reach)  # the server may have closed an idle connection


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
        super().settle()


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
    programs = _environment("mcp-memory-service[sqlite]==12.4.0", "tokenizers<1")
    _copy_model(home / ".cache/mcp_memory/onnx_models/all-MiniLM-L6-v2/onnx")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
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
        while process.poll() is None:
            try:
                system = McpMemoryService(f"http://127.0.0.1:{port}/mcp")
                break
            except ConnectionError:
                time.sleep(0.2)
        else:
            raise SystemExit(f"mcp-memory-service did not start:\n{(home / 'log').read_text()[-2000:]}")
        yield system


@contextmanager
def mem0(home: Path) -> Iterator[System]:
    programs = _environment("mem0ai==2.2.1", "fastembed", "tokenizers<1")
    _copy_model(home / "model")
    (home / "model" / "english.txt").write_text("\n".join(STOP_WORDS))
    command = [programs / "python", "-I", Path(__file__).with_name("mem0_worker.py")]
    with _running(command, home, _isolated(home, MEM0_TELEMETRY="False")) as worker:
        yield Mem0(worker)
