"""Cairn beside other memory servers, on the BEIR folders that CAIRN_BENCH_SETS names.

CAIRN_BENCH_PEERS chooses among mem0, mem0-server and mcp-memory-service, and is all of them by default. mem0-server
needs CAIRN_BENCH_MEM0, the folder of a checkout of mem0ai/mem0. Each peer is installed once, into Cairn's cache.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from evals.beir import DataSet, Document, Question, read_set
from evals.mcp_client import ToolError
from evals.metrics import MEASURES, measure, p50_p95_ms
from evals.peers import systems

Item = TypeVar("Item")
Start = Callable[[Path], AbstractContextManager[systems.System]]

_TIMED_WRITES = 100
_FEWEST_TIMED_SEARCHES = 300
_TURN = 20  # calls. With fewer, each system would be timed while the last one's threads still spin
_PAUSE_S = 0.1


@dataclass
class _Trial:
    system: systems.System
    documents: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    write_s: list[float] = field(default_factory=list)
    search_s: list[float] = field(default_factory=list)
    scores: list[tuple[float, float, float]] = field(default_factory=list)

    def write(self, documents: Sequence[Document]) -> list[float]:
        seconds = []
        self.system.reconnect()
        for document in documents:
            with suppress(ToolError):  # a refused document counts as missed
                for stored in self.system.write(document):
                    self.documents[stored].append(document.id)
                seconds.append(self.system.last_call_s)
        self.system.settle()
        return seconds

    def search(self, questions: Sequence[Question]) -> list[float]:
        seconds = []
        self.system.reconnect()
        for question in questions:
            ranked = [document for hit in self.system.search(question) for document in self.documents[hit]]
            self.scores.append(measure(ranked, question.grades))
            seconds.append(self.system.last_call_s)
        return seconds

    def times_ms(self) -> list[float]:
        return [*p50_p95_ms(self.search_s), p50_p95_ms(self.write_s)[0]]


def _turns(trials: list[_Trial], items: Sequence[Item]) -> Iterator[tuple[_Trial, Sequence[Item]]]:
    """So that a drift in the machine's speed falls on all."""
    for start in range(0, len(items), _TURN):
        for trial in trials:
            time.sleep(_PAUSE_S)
            yield trial, items[start : start + _TURN]


def _compare(data: DataSet, peers: dict[str, Start]) -> None:
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        starts = [systems.cairn(data.groups), *(start(home / name) for name, start in peers.items())]
        trials = [_Trial(stack.enter_context(start)) for start in starts]
        with ThreadPoolExecutor() as threads:  # side by side, since these writes are not timed
            list(threads.map(lambda trial: trial.write(data.documents[:-_TIMED_WRITES]), trials))
        for trial, documents in _turns(trials, data.documents[-_TIMED_WRITES:]):
            trial.write_s += trial.write(documents)
        for trial in trials:  # to warm up
            trial.search(data.questions[:_TURN])
            trial.scores.clear()
        for trial, questions in _turns(trials, data.questions * -(-_FEWEST_TIMED_SEARCHES // len(data.questions))):
            trial.search_s += trial.search(questions)
    for trial in trials:
        scores = [f"{score:.3f}" for score in np.mean(trial.scores, axis=0)]
        times = [
            f"{ms:.1f} ({ours / ms:.2f}x)" for ms, ours in zip(trial.times_ms(), trials[0].times_ms(), strict=True)
        ]
        print("|", " | ".join([data.name, trial.system.name, *scores, *times]), "|", flush=True)


def _chosen_peers() -> dict[str, Start]:
    checkout = os.environ.get("CAIRN_BENCH_MEM0", "")
    peers: dict[str, Start] = {
        "mem0": systems.mem0,
        "mem0-server": partial(systems.mem0_server, checkout=Path(checkout)),
        "mcp-memory-service": systems.mcp_memory_service,
    }
    names = os.environ.get("CAIRN_BENCH_PEERS", "").replace(",", " ").split() or list(peers)
    if unknown := set(names) - set(peers):
        sys.exit(f"CAIRN_BENCH_PEERS names {', '.join(unknown)}: choose from {', '.join(peers)}.")
    if "mem0-server" in names and not (checkout and Path(checkout, "server", "main.py").exists()):
        print("Skipped mem0-server: set CAIRN_BENCH_MEM0 to the folder of a checkout of mem0ai/mem0.\n")
        names.remove("mem0-server")
    return {name: peers[name] for name in names}


def run() -> None:
    folders = os.environ.get("CAIRN_BENCH_SETS", "").split()
    if not folders:
        print('Skipped: name BEIR folders, as in CAIRN_BENCH_SETS="data/devfaq data/gitbugs" make bench.')
        return
    peers = _chosen_peers()
    print(f"| Set | System | {' | '.join(MEASURES)} | Search p50 ms | Search p95 ms | Write p50 ms |\n{'|---' * 8}|")
    for folder in folders:
        _compare(read_set(Path(folder)), peers)
    print("\nIn brackets is Cairn's time against that system's.")
    print("Targets among 167 notes: a search 1.3x mem0 and 0.7x mem0-server, a write 0.7x mem0.")
