"""Whether importing and reviewing a skill grow in line with its bytes."""

import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics

from evals.portal_client import PortalClient, sign_in_link
from evals.scratch import scratch_cairn

_LARGEST = int(os.environ.get("CAIRN_BENCH_BYTES", "20_000_000"))
_FILES = 10


def _write_skill(folder: Path, size: int) -> None:
    """Half of it is lines from Python's own manual, and half is random bytes."""
    chance, lines = random.Random(size), "\n".join(topics.values()).encode().splitlines(keepends=True)
    folder.mkdir()
    (folder / "SKILL.md").write_text(f"---\nname: {folder.name}\ndescription: A benchmark.\n---\nRead the files.\n")
    each = size // _FILES // 2
    for number in range(_FILES):
        text = b"".join(chance.choices(lines, k=each // 10))[:each].decode(errors="ignore")
        (folder / f"{number}.md").write_text(text, "utf-8")
        (folder / f"{number}.bin").write_bytes(chance.randbytes(each))


def run() -> None:
    with scratch_cairn() as cairn, tempfile.TemporaryDirectory() as temporary:
        environment = os.environ | {"CAIRN_URL": cairn.mcp_url, "CAIRN_TOKEN": cairn.new_org("bench")}
        portal = PortalClient(sign_in_link(cairn, "bench", "dev"))

        def seconds(size: int) -> tuple[float, float]:
            _write_skill(folder := Path(temporary, f"skill-{size}"), size)
            command = ["-m", "cairn_cli", "import", str(folder), "--scope", "bench", "--request-review", "--json"]
            cairn.wait_until_embedded()
            started = time.perf_counter()
            printed = subprocess.check_output([sys.executable, *command], env=environment, cwd=temporary, text=True)
            import_s = time.perf_counter() - started
            cairn.wait_until_embedded()
            portal.get(review := re.findall(r"/reviews/[0-9a-f-]{36}", printed)[0])
            review_s = portal.last_call_s
            portal.post(review, revision=1, decision="approve")
            return import_s, review_s + portal.last_call_s

        _, *timed = [(size, seconds(size)) for size in (_LARGEST // 1000, _LARGEST // 100, _LARGEST // 10, _LARGEST)]
        portal.close()
    print("| Bytes | Import, s | Ratio to the row above | Review page and approval, s | Ratio |\n|---|---|---|---|---|")
    for place, (size, costs) in enumerate(timed):
        ratios = [f"{cost / less:.1f}" if place else "" for cost, less in zip(costs, timed[place - 1][1], strict=True)]
        print(f"| {size:,} | {costs[0]:.2f} | {ratios[0]} | {costs[1]:.2f} | {ratios[1]} |")
