"""Child processes on loopback that can be stopped, killed and started again."""

import asyncio
import os
import random
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tools.forks import Fork

_PATIENCE_S = 180
_given_ports: set[int] = set()


def free_port() -> int:
    """Below the range of outgoing connections, one of which could take the port while its process is down."""
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))  # no two draw the same port
    while True:
        port = random.SystemRandom().randrange(20_000 + 2 * worker, 32_000, 8)  # Vault takes the next too
        if port not in _given_ports:
            with suppress(OSError), socket.create_server(("127.0.0.1", port)):
                _given_ports.add(port)
                return port


def free_address() -> str:
    return f"127.0.0.1:{free_port()}"


@dataclass
class Process:
    command: Sequence[str]
    environment: Mapping[str, str]
    address: str
    log: Path
    _child: asyncio.subprocess.Process | Fork | None = None

    async def _spawn(self) -> asyncio.subprocess.Process | Fork:
        if self.command[0] == "cairn":
            return Fork(self.command[1:], self.environment, self.log, self.log)
        with self.log.open("ab") as log:
            return await asyncio.create_subprocess_exec(
                *self.command, env=self.environment, stdin=asyncio.subprocess.DEVNULL, stdout=log, stderr=log
            )

    async def start(self) -> None:
        """Returns once it accepts connections."""
        self._child = child = await self._spawn()
        host, _, port = self.address.rpartition(":")
        async with asyncio.timeout(_PATIENCE_S):
            while child.returncode is None:
                with suppress(OSError):
                    (await asyncio.open_connection(host, int(port)))[1].close()
                    return
                await asyncio.sleep(0.1)
        raise RuntimeError(f"{self.log.stem} did not start: {self.log.read_text()[-2000:]}")

    async def stop(self) -> None:
        if self._child and self._child.returncode is None:
            self._child.terminate()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._child.wait(), 60)
        await self.kill()

    async def kill(self) -> None:
        if self._child:
            with suppress(ProcessLookupError):
                self._child.kill()
            await self._child.wait()
