"""Search and recall among 1,000, 100,000 and a million notes, and how much of the exact scan's answer is kept.

It takes about 30 minutes and 20 GB of disk. CAIRN_BENCH_DATA names a folder to keep the notes in for another run, and
CAIRN_BENCH_NOTES another largest size.
"""

import os
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psycopg

from evals import filler
from evals.metrics import p50_p95_ms
from evals.scratch import Scratch, scratch_cairn

_QUESTIONS = 100
_CALLS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "search": ("memory_search", "query", {}),
    "search by meaning alone": ("memory_search", "query", {"mode": "vector"}),
    "recall": ("memory_recall", "task", {}),
    "a hook's recall": ("memory_recall", "task", {"unasked": True}),
    "search among the approved seventh": ("memory_search", "query", {"min_trust": "approved"}),
    "search for a tag on one in 101": ("memory_search", "query", {"tags": ["sometimes"]}),
    "search for a tag on one in 997": ("memory_search", "query", {"tags": ["seldom"]}),
}
_COMPARED = {"search": _QUESTIONS, "search by meaning alone": _QUESTIONS, "search among the approved seventh": 30}

Hits = dict[tuple[int, str], list[set[str]]]


def _filled(cairn: Scratch, sizes: tuple[int, ...]) -> dict[int, str]:
    """A reader's token for each size's organization, once the embedder has indexed them."""
    tokens = {size: cairn.new_org(f"org{size}") for size in sizes}
    with psycopg.connect(cairn.database_url, autocommit=True) as sql:
        for size, token in tokens.items():
            if not sql.execute("SELECT FROM cairn.memories WHERE scope = %s LIMIT 1", [f"org{size}"]).rowcount:
                filler.fill(cairn, token, f"org{size}", size, is_varied=True)
        started = time.monotonic()
        filler.wait_until_indexed(cairn)
        print(f"Indexing took {time.monotonic() - started:.0f} s.\n")
    return {size: cairn.new_readers(f"org{size}", 1)[0] for size in sizes}


def _ask(
    cairn: Scratch, tokens: Mapping[int, str], name: str, seconds: dict[int, list[float]], count: int = _QUESTIONS
) -> Hits:
    """The sizes take turns, so that the machine's drift falls on all."""
    tool, field, fixed = _CALLS[name]
    clients, hits = {size: cairn.client(token) for size, token in tokens.items()}, Hits()
    for question in filler.questions(count):
        for size, client in clients.items():
            reply = client.call(tool, **{field: question}, **fixed)
            seconds.setdefault(size, []).append(client.last_call_s)
            hits.setdefault((size, name), []).append({hit["id"] for hit in reply.get("results", ())})
    return hits


def run() -> None:
    sizes, pruned = (1000, 100_000, int(os.environ.get("CAIRN_BENCH_NOTES", "1000000"))), Hits()
    with tempfile.TemporaryDirectory() as temporary:
        data = Path(os.environ.get("CAIRN_BENCH_DATA", temporary))
        with scratch_cairn(data, comparer="none") as cairn:
            tokens = _filled(cairn, sizes)
            _ask(cairn, tokens, "recall", {})
            print(f"| p50 / p95 ms (ratio of p50) | {' | '.join(f'{size:,}' for size in sizes)} |\n{'|---' * 4}|")
            for name in _CALLS:
                seconds: dict[int, list[float]] = {}
                pruned |= _ask(cairn, tokens, name, seconds)
                figures = [p50_p95_ms(seconds[size]) for size in sizes]
                cells = (f"{p50:.1f} / {p95:.1f} ({p50 / figures[0][0]:.2f})" for p50, p95 in figures)
                print(f"| {name} | {' | '.join(cells)} |", flush=True)
        with scratch_cairn(data, comparer="none", search_breadth="0") as cairn:
            for name, count in _COMPARED.items():
                seconds, shares = {}, []
                exact = _ask(cairn, tokens, name, seconds, count)
                for size in sizes:
                    kept = sum(len(a & b) for a, b in zip(exact[size, name], pruned[size, name], strict=False))
                    share = kept / sum(map(len, exact[size, name]))
                    shares.append(f"{share:.3f}, of a scan of {p50_p95_ms(seconds[size])[0]:.0f} ms")
                print(f"| {name}: recall@10 | {' | '.join(shares)} |", flush=True)
