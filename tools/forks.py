"""Runs `cairn` in a fork of a process that has imported all of it, since imports are most of a start."""

import asyncio
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import chdir, suppress
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tools.preloaded"])


def _run(arguments: list[str], environment: dict[str, str], cwd: Path, out: Path, err: Path) -> None:
    from cairn_cli.main import main

    os.environ.clear()
    os.environ.update(environment)
    time.tzset()
    for stream, path in ((sys.stdout, out), (sys.stderr, err)):
        with path.open("ab") as file:
            os.dup2(file.fileno(), stream.fileno())
    sys.argv = ["cairn_cli", *arguments]
    with chdir(cwd):
        main()


class Fork:
    """Has what tests use of an asyncio process. What it prints is appended to the files `out` and `err`."""

    def __init__(
        self, arguments: Sequence[object], environment: Mapping[str, str], out: Path, err: Path, cwd: Path | None = None
    ) -> None:
        given = (list(map(str, arguments)), dict(environment), cwd or Path.cwd(), out, err)
        self._process = _FORKS.Process(target=_run, args=given, daemon=True)
        self._process.start()
        self.pid = self._process.pid or 0

    @property
    def returncode(self) -> int | None:
        return self._process.exitcode

    def send_signal(self, number: int) -> None:
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self) -> None:
        self.send_signal(signal.SIGTERM)

    def kill(self) -> None:
        self.send_signal(signal.SIGKILL)

    async def wait(self) -> int:
        while (status := self.returncode) is None:  # noqa: ASYNC110
            await asyncio.sleep(0.01)
        return status
