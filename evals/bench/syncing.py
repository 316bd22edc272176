"""Import, sync, listing and export at two sizes, and a sync with one changed file.

CAIRN_BENCH_MEMORIES is the larger size. The model is off, so that no timing pays for the vectors of the one before it.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from cairn_client.transport import Server
from evals.bench.importing import decision_records
from evals.scratch import Scratch, scratch_cairn

_MEMORIES = int(os.environ.get("CAIRN_BENCH_MEMORIES", "20000"))
_FILES_OF_ONE_CHANGE = 2000
_CHANGES = 5


class _Repository:
    def __init__(self, cairn: Scratch, token: str, folder: Path, count: int) -> None:
        self._folder, self._scope, self._server = folder, f"bench/{folder.name}", Server(cairn.mcp_url, token)
        self._environment = os.environ | {"CAIRN_URL": cairn.mcp_url, "CAIRN_TOKEN": token}
        (folder / "adr").mkdir(parents=True)
        for number, record in enumerate(decision_records(count, seed=count), 1):
            (folder / "adr" / f"{number:05}-record.md").write_text(record)
        self._git("init", "-q")
        self._git("remote", "add", "origin", f"https://git.example.com/{self._scope}.git")
        self._commit()

    def _git(self, *arguments: str) -> None:
        settings = ("-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0")
        subprocess.run(["git", *settings, *arguments], cwd=self._folder, check=True)

    def _commit(self) -> None:
        self._git("add", "adr")
        self._git("commit", "-qm", "Change")

    def _command_s(self, expected: str, *arguments: str) -> float:
        command, started = [sys.executable, "-m", "cairn_cli", *arguments, "--scope", self._scope], time.perf_counter()
        printed = subprocess.check_output(command, env=self._environment, cwd=self._folder, text=True)
        if expected not in printed:
            sys.exit(f"Expected {expected!r} in: {printed[-500:]}")
        return time.perf_counter() - started

    def sync_s(self, expected: str) -> float:
        return self._command_s(expected, "import", "adr", "--sync", "--request-review")

    def one_change_s(self, number: int) -> float:
        with (self._folder / "adr" / f"{number:05}-record.md").open("a") as file:
            file.write("\n\nOne more sentence.")
        self._commit()
        return self.sync_s(" 0 created, 1 updated")

    def measure(self, count: int) -> dict[str, float]:
        seconds = {"Import": self.sync_s(f" {count:,} created")}
        seconds["A sync with no change"] = self.sync_s(" 0 created, 0 updated")
        started = time.perf_counter()
        if len(self._server.memories_of(self._scope)) != count:
            sys.exit("The listing is not whole.")
        seconds["A full listing"] = time.perf_counter() - started
        seconds["Export"] = self._command_s(f"Exported {count:,} ", "export")
        return seconds


def run() -> None:
    few, many = _MEMORIES // 10, _MEMORIES
    with scratch_cairn(embedder="none") as cairn, tempfile.TemporaryDirectory() as temporary:
        token = cairn.new_org("bench", ["bench/few", "bench/many"])
        repositories = {few: _Repository(cairn, token, Path(temporary, "few"), few)}
        seconds = {few: repositories[few].measure(few)}
        repositories[many] = _Repository(cairn, token, Path(temporary, "many"), many)
        seconds[many] = repositories[many].measure(many)
        files = min(seconds, key=lambda count: abs(count - _FILES_OF_ONE_CHANGE))
        one_change = median(repositories[files].one_change_s(number) for number in range(1, _CHANGES + 1))
    rows = [
        (f"{name}, {many:,} memories to {few:,}", seconds[many][name], small, "at most 12")
        for name, small in seconds[few].items()
    ]
    name = f"A sync of {files:,} files with one changed, to their import"
    rows.append((name, one_change, seconds[files]["Import"], "at most 0.05"))
    print("| Measure | Seconds | Ratio | Target |\n|---|---|---|---|")
    for name, one, other, target in rows:
        print(f"| {name} | {one:.2f} to {other:.2f} | {one / other:.3f} | {target} |")
