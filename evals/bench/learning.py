"""`cairn learn` on CAIRN_BENCH_COMMENTS made-up comments, against a tenth of them. Linux only."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from cairn_cli.learn.wording import REQUESTS
from evals.process_use import wait_for_peak_mb
from evals.scratch import Scratch, scratch_cairn


def write_comments(path: Path, count: int) -> None:
    """No two are alike. Half ask for one of a few things, and the others are about anything."""
    chance = random.Random(count)
    words = sorted({word for text in REQUESTS for word in text.lower().split() if word.isalpha()})
    names = [f"{one}_{other}" for one in words for other in words]

    def comment(number: int) -> dict[str, object]:
        name, pull = chance.choice(names), f"https://github.example/acme/shop/pull/{number // 5}"
        said = chance.choice(REQUESTS) if number % 2 else " ".join(chance.choices(words, k=9))
        return {
            "id": number,
            "html_url": f"{pull}#discussion_r{number}",
            "body": f"{said} `{name}` {chance.choice(words)}",
            "path": f"src/{chance.choice(words)}.py",
            "diff_hunk": "\n".join(f"+    {chance.choice(names)} = {name}()" for _ in range(20)),
        }

    path.write_text(json.dumps([comment(number) for number in range(1, count + 1)]))


def _cpu_s(cairn: Scratch) -> float:
    """Of the server, and of the commands that have ended."""
    return cairn.cpu_s() + os.times().children_user + os.times().children_system


def _measured(cairn: Scratch, token: str, file: Path) -> tuple[float, float, float]:
    """Seconds on the clock, seconds of the client's and the server's processor, and the client's most MB."""
    variables = os.environ | {"CAIRN_URL": cairn.mcp_url, "CAIRN_TOKEN": token, "XDG_STATE_HOME": f"{file}.state"}
    started, before_s = time.monotonic(), _cpu_s(cairn)
    command, printed = [sys.executable, "-m", "cairn_cli", "learn", file.name, "--json"], file.with_suffix(".out")
    with (
        printed.open("w") as out,
        subprocess.Popen(command, cwd=file.parent, env=variables, stdout=out, stderr=subprocess.DEVNULL) as client,
    ):
        peak_mb = wait_for_peak_mb(client)
    if (found := json.loads(printed.read_text()))["remarks"] or not found["themes"]:
        sys.exit("`cairn learn` fell short, so the figures would mislead.")
    return time.monotonic() - started, _cpu_s(cairn) - before_s, peak_mb


def run() -> None:
    most = int(os.environ.get("CAIRN_BENCH_COMMENTS", "20000"))
    with scratch_cairn(comparer="none") as cairn, tempfile.TemporaryDirectory() as folder:
        token, files = cairn.new_org("bench"), {count: Path(folder) / f"{count}.json" for count in (most // 10, most)}
        for count, file in files.items():
            write_comments(file, count)
        print(f"| Run | {most // 10:,} comments | {most:,} | Ratio | Target |\n|---|---|---|---|---|")
        for name in ("First", "With the vectors kept"):
            few, many = (_measured(cairn, token, file) for file in files.values())
            for at, (unit, target) in enumerate((("s", "12"), ("s of processor", "12"), ("MB", "under 1 GB"))):
                print(
                    f"| {name}, {unit} | {few[at]:.1f} | {many[at]:.1f} | {many[at] / few[at]:.1f} | {target} |",
                    flush=True,
                )
        print(f"\nThe server then holds {cairn.resident_mb():.0f} MB.")
