"""A sync of unchanged skills against a brief, and whether a sync grows in line with the bytes."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from cairn_client import Cairn
from evals.portal_client import PortalClient, sign_in_link
from evals.scratch import scratch_cairn

_SKILLS = int(os.environ.get("CAIRN_BENCH_SKILLS", "200"))
_LARGEST = int(os.environ.get("CAIRN_BENCH_BYTES", "20000000"))
_RUNS = int(os.environ.get("CAIRN_BENCH_RUNS", "11"))
_FILES = 10
_SYNC = ("skills", "sync", "--client", "claude-code", "--client", "codex")
_START = ("brief", "--hook", "claude-code")


def _write_skill(folder: Path, size: int) -> Path:
    chance = random.Random(folder.name)
    (folder / "assets").mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\ndescription: A benchmark.\n---\nRead the files.\n")
    for number in range(_FILES if size else 2):
        (folder / f"assets/{number}.bin").write_bytes(chance.randbytes(size // _FILES or 100))
    return folder


def run() -> None:
    with scratch_cairn() as cairn, tempfile.TemporaryDirectory() as temporary:
        token, home = cairn.new_org("bench"), Path(temporary)
        settings = {
            "CAIRN_URL": cairn.mcp_url,
            "CAIRN_TOKEN": token,
            "CAIRN_SCOPE": "bench",
            "CAIRN_HOOK_TIMEOUT": "60",
        }
        environment = os.environ | settings | {"XDG_STATE_HOME": temporary, "XDG_CONFIG_HOME": temporary}
        portal = PortalClient(sign_in_link(cairn, "bench", "dev"))
        subprocess.run(["git", "init", "-q", repository := home / "repository"], check=True)

        def add(name: str, size: int = 0) -> None:
            with Cairn(cairn.mcp_url, token) as client:
                memory = client.add("", kind="skill", scope="bench", files=_write_skill(home / name, size))["memory"]
            portal.post(f"/memories/{memory['id']}/approve", revision=1)

        def seconds(*arguments: str, **variables: str) -> float:
            started, command = time.perf_counter(), [sys.executable, "-m", "cairn_cli", *arguments]
            done = subprocess.run(
                command, input=b"{}", capture_output=True, cwd=repository, env=environment | variables
            )
            if done.returncode or done.stderr:
                sys.exit(done.stderr.decode())
            return time.perf_counter() - started

        seconds(*_SYNC)
        print("| A new skill's bytes | Sync, s | Ratio to the row above |\n|---|---|---|")
        before_s = 0.0
        for size in (_LARGEST // 100, _LARGEST // 10, _LARGEST):
            add(f"bytes-{size}", size)
            cairn.wait_until_embedded()
            sync_s = seconds(*_SYNC)
            print(f"| {size:,} | {sync_s:.2f} | {f'{sync_s / before_s:.1f}' if before_s else ''} |")
            before_s = sync_s

        for number in range(_SKILLS - 3):
            add(f"skill-{number}")
        portal.close()
        cairn.wait_until_embedded()
        seconds(*_SYNC)
        rounds = [
            (seconds("brief"), seconds(*_SYNC), seconds(*_START, CAIRN_HOOK_SKILLS="0"), seconds(*_START))
            for _ in range(_RUNS)
        ]
    brief_s, sync_s, bare_s, start_s = map(median, zip(*rounds, strict=True))
    print(f"\n| {_SKILLS} unchanged skills, in two folders | Median, ms | Against | Ratio |\n|---|---|---|---|")
    print(f"| `cairn skills sync` | {sync_s * 1000:.0f} | `cairn brief` | {sync_s / brief_s:.2f} |")
    print(f"| The start hook | {start_s * 1000:.0f} | The same with CAIRN_HOOK_SKILLS=0 | {start_s / bare_s:.2f} |")
