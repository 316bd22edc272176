"""Search and write latency: against the last release, by notes and clients, beside a large tenant, in an import.

With CAIRN_BENCH_NOTES=1000, it only compares with the last release, at that size.
"""

import os
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

from evals import filler
from evals.metrics import p50_p95_ms
from evals.scratch import Scratch, released_cairn, scratch_cairn
from tools.releases import COMMITS

_SIZES = (1000, 10_000, 100_000)
_CLIENTS = (1, 8, 32)
_SEARCHES = 192
_WRITES = 64
_ROUNDS = {"search": 40, "write": 8}  # a search leaves no work behind, so the sides can take short turns


def _timed(cairn: Scratch, token: str, tool: str, calls: Sequence[dict[str, Any]], clients: int = 1) -> list[float]:
    def work(share: Sequence[dict[str, Any]]) -> list[float]:
        client = cairn.client(token)
        seconds = [client.last_call_s for arguments in share if client.call(tool, **arguments)]
        client.close()
        return seconds

    with ThreadPoolExecutor(clients) as threads:
        return [s for seconds in threads.map(work, [calls[n::clients] for n in range(clients)]) for s in seconds]


def _cell(measure: Callable[[], list[float]]) -> str:
    started, seconds = time.perf_counter(), measure()
    return "{:.1f} / {:.1f} ({:.0f}/s)".format(*p50_p95_ms(seconds), len(seconds) / (time.perf_counter() - started))


class _Tenant:
    def __init__(self, cairn: Scratch, org: str, size: int) -> None:
        self.cairn, self.org, self.token = cairn, org, cairn.new_org(org)
        self.searches = [{"query": question} for question in filler.questions(_SEARCHES)]
        self.notes = filler.notes(org)
        filler.fill(cairn, self.token, org, size)
        filler.wait_until_indexed(cairn)
        self.search()

    def search(self, clients: int = 1) -> list[float]:
        return _timed(self.cairn, self.token, "memory_search", self.searches, clients)

    def write(self, clients: int = 1) -> list[float]:
        calls = [{"body": note.body, "scope": self.org} for note in islice(self.notes, _WRITES)]
        return _timed(self.cairn, self.token, "memory_create", calls, clients)

    def hits(self) -> list[list[str]]:
        client = self.cairn.client(self.token)
        return [[hit["id"] for hit in client.call("memory_search", **search)["results"]] for search in self.searches]


def _p95_during_import(tenant: _Tenant) -> float:
    done = threading.Event()

    def keep_writing() -> None:
        while not done.is_set():
            tenant.write()

    with ThreadPoolExecutor(1) as thread:
        importing = thread.submit(keep_writing)
        p95 = p50_p95_ms(tenant.search())[1]
        done.set()
        importing.result()
    return p95


@dataclass
class _Cost:
    seconds: list[float] = field(default_factory=list)
    cpu_s: float = 0  # with the background work that the calls caused

    def add(self, cairn: Scratch, token: str, tool: str, calls: Sequence[dict[str, Any]]) -> None:
        before = cairn.cpu_s()
        self.seconds += _timed(cairn, token, tool, calls)
        if tool == "memory_create":
            cairn.wait_until_idle()
        self.cpu_s += cairn.cpu_s() - before

    @property
    def figures_ms(self) -> tuple[float, ...]:
        return *p50_p95_ms(self.seconds), 1000 * self.cpu_s / len(self.seconds)


def _against_the_release(sizes: Sequence[int]) -> None:
    """Each has its defaults and the same notes. They take turns, so that the machine's drift falls on both."""
    version = max(COMMITS)
    print(
        f"| Notes | Call | Today: p50 / p95 / CPU ms | {COMMITS[version][:7]} | Ratios (target 1.15) |\n{'|---' * 5}|"
    )
    with scratch_cairn() as today, released_cairn(version) as release:
        for size in sizes:
            org = f"org{size}"
            sides = [(cairn, cairn.new_org(org)) for cairn in (today, release)]
            filler.fill(today, sides[0][1], org, size)
            release.run(f"from evals import filler; filler.fill(cairn, {sides[1][1]!r}, {org!r}, {size})")
            # No query comes twice, which a cache would answer.
            searches = [{"query": question} for question in dict.fromkeys(filler.questions(4 * _SEARCHES))]
            writes = [{"body": note.body, "scope": org} for note in islice(filler.notes("new"), 2 * _WRITES)]
            for name, tool, calls in (("search", "memory_search", searches), ("write", "memory_create", writes)):
                warm_up, *rounds = (calls[n :: _ROUNDS[name] + 1] for n in range(_ROUNDS[name] + 1))
                costs = [_Cost(), _Cost()]
                for side in sides:
                    _Cost().add(*side, tool, warm_up)
                for number, share in enumerate(rounds):
                    for turn in (number % 2, 1 - number % 2):
                        costs[turn].add(*sides[turn], tool, share)
                new, old = (cost.figures_ms for cost in costs)
                cells = [" / ".join(f"{ms:.1f}" for ms in figures) for figures in (new, old)]
                ratios = " / ".join(f"{ours / theirs:.2f}" for ours, theirs in zip(new, old, strict=True))
                print(f"| {size:,} | {name} | {' | '.join(cells)} | {ratios} |", flush=True)


def run() -> None:
    if notes := os.environ.get("CAIRN_BENCH_NOTES"):
        _against_the_release([int(notes)])
        return
    _against_the_release(_SIZES[:2])
    print()
    with scratch_cairn() as cairn:
        small = _Tenant(cairn, "small", _SIZES[0])
        alone_ms, alone_hits = p50_p95_ms(small.search())[0], small.hits()
        medium = _Tenant(cairn, "medium", _SIZES[1])
        resident_mb = cairn.resident_mb()
        tenants = (small, medium, _Tenant(cairn, "large", _SIZES[2]))
        idle = [p50_p95_ms(tenant.search()) for tenant in tenants]
        same_hits = "the same hits" if small.hits() == alone_hits else "OTHER HITS"

        print(f"| Notes | Call | {' | '.join(f'{n} clients, p50 / p95 ms' for n in _CLIENTS)} |\n{'|---' * 5}|")
        for size, tenant in zip(_SIZES, tenants, strict=True):
            for name, call in (("search", tenant.search), ("write", tenant.write)):
                cells = []
                for clients in _CLIENTS:
                    cells.append(_cell(partial(call, clients)))
                    cairn.wait_until_embedded()
                print(f"| {size:,} | {name} | {' | '.join(cells)} |", flush=True)
        busy_p95 = _p95_during_import(medium)

    print(f"""
| Ratio | Measured | Target |
|---|---|---|
| Search p50, 10,000 notes to 1,000 | {idle[1][0] / idle[0][0]:.2f} | 2 |
| Search p50, 100,000 notes to 10,000 | {idle[2][0] / idle[1][0]:.2f} | 3 |
| 1,000 notes beside 100,000, to alone | {idle[0][0] / alone_ms:.2f}, {same_hits} | 1.3 |
| Search p95 during an import, to idle | {busy_p95 / idle[1][1]:.2f} | 3 |
| Resident at 10,000 notes | {resident_mb:.0f} MB | 450 MB |""")
