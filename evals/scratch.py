"""A throwaway `cairn up` on loopback, for evaluations and benchmarks."""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cairn_core.data_folder import DataFolder
from cairn_core.errors import InvalidArgument
from cairn_db.database import Database, open_as_owner
from cairn_db.operator import status
from cairn_identity.actions import credentials, grants, principals, scopes
from cairn_identity.policy import TokenTerms
from cairn_server.local.postgres import borrowed_postgres
from evals.mcp_client import McpClient
from tools.releases import NoHistory, Release, released

Result = TypeVar("Result")


@dataclass(frozen=True)
class Scratch:
    mcp_url: str
    portal_url: str
    database_url: str
    data: Path
    pid: int

    def as_operator(self, work: Callable[[Database], Awaitable[Result]]) -> Result:
        async def run() -> Result:
            async with open_as_owner(self.database_url) as db:
                return await work(db)

        return asyncio.run(run())

    def new_org(self, org: str, paths: Sequence[str] = ()) -> str:
        """Returns the token of `dev`, who maintains all of it."""

        async def create(db: Database) -> str:
            for path in (org, *paths):
                await scopes.create_scope(db, None, path)
            with suppress(InvalidArgument):  # a kept folder has them already
                await principals.create_user(db, org, "dev")
            await grants.give_grant(db, None, org, "dev", "maintainer", cascades=True)
            return await credentials.create_token(db, None, "dev", TokenTerms(), org)

        return self.as_operator(create)

    def new_readers(self, org: str, count: int) -> list[str]:
        """Returns their tokens."""

        async def add(db: Database) -> list[str]:
            tokens = []
            for name in (f"person{number}" for number in range(count)):
                with suppress(InvalidArgument):  # a kept folder has them already
                    await principals.create_user(db, org, name)
                await grants.give_grant(db, None, org, name, "reader", cascades=False)
                tokens.append(await credentials.create_token(db, None, name, TokenTerms(), org))
            return tokens

        return self.as_operator(add)

    def client(self, token: str) -> McpClient:
        return McpClient(self.mcp_url, token)

    def wait_until_embedded(self, patience_s: float = 120) -> None:
        backlog, deadline = -1, 0.0
        while now := self.as_operator(status.status)["embedding_backlog"]:
            if now != backlog:
                backlog, deadline = now, time.monotonic() + patience_s
            elif time.monotonic() > deadline:
                sys.exit(f"The embedder is stuck with {backlog} memories to go.")
            time.sleep(min(2.0, 0.1 + now / 200))

    def cpu_s(self) -> float:
        """Of Cairn's own process, without PostgreSQL. Linux only."""
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def wait_until_idle(self, patience_s: float = 120) -> None:
        """Until its workers have done what follows the writes so far, whichever release it is."""
        deadline = time.monotonic() + patience_s
        while time.monotonic() < deadline:
            before = self.cpu_s()
            time.sleep(0.5)
            if self.cpu_s() - before < 0.03:
                return
        sys.exit("Cairn did not come to rest.")

    def resident_mb(self) -> float:
        return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(self.pid)])) / 1024


@dataclass(frozen=True)
class ReleasedScratch(Scratch):
    """A released version. Today's code refuses its schema, so the operator's work runs in that release's own."""

    release: Release

    def run(self, code: str) -> str:
        """Runs Python in the release's tree, with `cairn` as its Scratch. Returns what that printed."""
        fields = f"{self.mcp_url!r}, {self.portal_url!r}, {self.database_url!r}, Path({str(self.data)!r}), {self.pid}"
        script = f"from pathlib import Path\nfrom evals.scratch import Scratch\ncairn = Scratch({fields})\n{code}"
        return subprocess.check_output([*self.release.python, "-c", script], text=True).strip()

    def new_org(self, org: str, paths: Sequence[str] = ()) -> str:
        return self.run(f"print(cairn.new_org({org!r}, {list(paths)!r}))")


@contextmanager
def _running(program: Sequence[str], data: Path | None, settings: Mapping[str, str]) -> Iterator[Scratch]:
    settings = {"rate_limit": "0", **settings}
    environment = os.environ | {f"CAIRN_{name.upper()}": value for name, value in settings.items()}
    environment.pop("CAIRN_DATABASE_URL", None)
    with tempfile.TemporaryDirectory(prefix="cairn-scratch-") as temporary:
        data = data or Path(temporary)
        command = [*program, "up", "--data", str(data), "--port=0", "--portal-port=0", "--json"]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            try:
                ready = json.loads((process.stdout and process.stdout.readline()) or sys.exit("Cairn did not start."))
                with borrowed_postgres(DataFolder.at(data)) as url:
                    yield Scratch(ready["mcp_url"], ready["portal_url"], url, data, process.pid)
            finally:
                process.terminate()


@contextmanager
def scratch_cairn(data: Path | None = None, **settings: str) -> Iterator[Scratch]:
    """Other CAIRN_* variables pass through, so any model can be measured. A `data` folder is kept."""
    with _running((sys.executable, "-m", "cairn_cli"), data, settings) as cairn:
        yield cairn


@contextmanager
def released_cairn(version: int) -> Iterator[ReleasedScratch]:
    """The same for a released format version, as a baseline."""
    try:
        release = released(version)
    except NoHistory as reason:
        sys.exit(str(reason))
    with _running(release.cairn, None, {}) as cairn:
        yield ReleasedScratch(**vars(cairn), release=release)
