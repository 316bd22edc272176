"""The extra processes of a replica that uses several cores.

The parent starts them, reports their metrics, and stops when any of them does. They take calls at the parent's address.
Each has a socket to the parent, over which it answers one-byte questions. It stops when that socket closes, so no child
outlives a parent that was killed.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field

from cairn_core.errors import SetupError
from cairn_runtime.telemetry import metrics

_VARIABLE = "_CAIRN_CHILD"
_ALIVE, _METRICS = b"a", b"m"


@dataclass(frozen=True)
class Inheritance:
    processes: int
    has_metrics: bool
    shared_file: int  # this and the next two are file descriptors
    listener: int | None  # for HTTP. gRPC binds the port again
    line: int = -1

    @staticmethod
    def received() -> "Inheritance | None":
        return Inheritance(**json.loads(given)) if (given := os.environ.pop(_VARIABLE, "")) else None


async def answer_parent(inheritance: Inheritance) -> None:
    """Answers the parent's questions, and returns when the parent is gone."""
    reader, writer = await asyncio.open_connection(sock=socket.socket(fileno=inheritance.line))
    try:
        with suppress(ConnectionError):
            while asked := await reader.read(1):
                message = b""
                if asked == _METRICS:
                    from cairn_runtime.telemetry.port import share_of_metrics

                    message = await share_of_metrics()
                writer.write(len(message).to_bytes(4) + message)
    finally:
        writer.close()


@dataclass
class Child:
    process: asyncio.subprocess.Process
    _reader: asyncio.StreamReader
    _writer: asyncio.StreamWriter
    _asked: dict[bytes, asyncio.Task[bytes | None]] = field(default_factory=dict)
    _turn: asyncio.Lock = field(default_factory=asyncio.Lock)

    @staticmethod
    async def start(service: str, inheritance: Inheritance, variables: Mapping[str, str]) -> "Child":
        ours, theirs = socket.socketpair()
        with theirs:
            given = json.dumps(asdict(inheritance) | {"line": theirs.fileno()})
            files = [theirs.fileno(), inheritance.shared_file, inheritance.listener]
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "cairn_cli", "serve", service),
                env={**os.environ, **variables, "CAIRN_METRICS_LISTEN": "", _VARIABLE: given},
                stdin=subprocess.DEVNULL,
                pass_fds=[file for file in files if file is not None],
            )
        return Child(process, *await asyncio.open_connection(sock=ours))

    async def _exchange(self, question: bytes) -> bytes | None:
        try:
            async with self._turn:
                if self._writer.is_closing():
                    return None
                self._writer.write(question)
                return await self._reader.readexactly(int.from_bytes(await self._reader.readexactly(4)))
        except (ConnectionError, asyncio.IncompleteReadError):
            return None
        finally:
            del self._asked[question]

    async def _ask(self, question: bytes) -> bytes | None:
        """Asks the child one question.

        The whole answer is read even if the caller gives up, so the next one starts clean.
        """
        if question not in self._asked:
            self._asked[question] = asyncio.create_task(self._exchange(question))
        return await asyncio.shield(self._asked[question])

    async def is_alive(self) -> bool:
        """Whether the child answers. It starts to answer once it takes calls."""
        return await self._ask(_ALIVE) is not None

    async def metrics(self) -> bytes | None:
        return await self._ask(_METRICS)

    def tell_to_stop(self) -> None:
        with suppress(ValueError):
            metrics.siblings.remove(self)
        with suppress(ProcessLookupError):
            self.process.terminate()

    async def stopped(self, patience_s: float) -> None:
        self.tell_to_stop()
        try:
            await asyncio.wait_for(self.process.wait(), patience_s)
        except TimeoutError:
            self.process.kill()
            await self.process.wait()
        self._writer.close()

    async def watch(self) -> None:
        """Stops the replica when this child ends.

        Otherwise the replica would be short of a core, and its counters would fall.
        """
        if await self.is_alive():
            metrics.siblings.append(self)
        status = await self.process.wait()
        raise SetupError(f"One of this service's processes ended with status {status}, so the others stopped too.")
