"""`cairn import` against bare memory_create calls, and `cairn brief` against an empty interpreter."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from pydoc_data.topics import topics
from statistics import median

from evals.scratch import scratch_cairn

_RECORDS = int(os.environ.get("CAIRN_BENCH_RECORDS", "1000"))
_BRIEFS = 9


def decision_records(count: int, seed: int) -> list[str]:
    """About 700 characters each, of words from Python's own manual."""
    words, chance = [word for word in " ".join(topics.values()).split() if word.isalpha()], random.Random(seed)

    def text(length: int) -> str:
        start = chance.randrange(len(words) - length)
        return " ".join(words[start : start + length])

    return [
        f"# {number}. {text(5)}\n\n## Status\n\nAccepted\n\n## Context\n\n{text(70)}\n\n## Decision\n\n{text(40)}"
        for number in range(1, count + 1)
    ]


def run() -> None:
    scopes = [f"bench/{name}" for name in ("few", "many", "bare")]
    with scratch_cairn() as cairn, tempfile.TemporaryDirectory() as temporary:
        token = cairn.new_org("bench", scopes)
        environment = os.environ | {"CAIRN_URL": cairn.mcp_url, "CAIRN_TOKEN": token}

        def process_s(*arguments: str) -> float:
            started = time.perf_counter()
            subprocess.run(
                [sys.executable, *arguments], env=environment, cwd=temporary, check=True, capture_output=True
            )
            return time.perf_counter() - started

        def import_s(scope: str, count: int) -> float:
            (folder := Path(temporary, scope, "adr")).mkdir(parents=True, exist_ok=True)
            for number, record in enumerate(decision_records(count, seed=count), 1):
                (folder / f"{number:04}-record.md").write_text(record)
            cairn.wait_until_embedded()  # so that no timing pays for the one before it
            return process_s("-m", "cairn_cli", "import", str(folder), "--scope", scope)

        def bare_s(records: list[str]) -> float:
            cairn.wait_until_embedded()
            client, started = cairn.client(token), time.perf_counter()
            for record in records:
                client.call("memory_create", body=record, kind="decision", scope=scopes[2])
            client.close()
            return time.perf_counter() - started

        bare_records = decision_records(_RECORDS, seed=0)
        few = import_s(scopes[0], _RECORDS // 10)
        bare = bare_s(bare_records[::2])  # half before and half after, in case the machine drifts
        many = import_s(scopes[1], _RECORDS)
        bare += bare_s(bare_records[1::2])
        again = import_s(scopes[1], _RECORDS)
        pairs = [
            (process_s("-m", "cairn_cli", "brief", "--scope", scopes[1]), process_s("-c", "")) for _ in range(_BRIEFS)
        ]
    brief, empty = map(median, zip(*pairs, strict=True))
    print("| Measure | Seconds | Ratio | Target |\n|---|---|---|---|")
    for name, one, other, target in (
        (f"Import of {_RECORDS:,} records, to as many bare creates", many, bare, "at most 2"),
        ("That import, to one of a tenth of the files", many, few, "at most 12"),
        ("The same import again, to the first", again, many, ""),
        ("`cairn brief` as a process, to an empty interpreter", brief, empty, "about 0.5 s"),
    ):
        print(f"| {name} | {one:.2f} to {other:.2f} | {one / other:.2f} | {target} |")
