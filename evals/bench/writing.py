"""What a write and an import leave for the workers, and the memory that Cairn then takes. Linux only.

CAIRN_BENCH_PAGES names a folder of real documentation. Its paragraphs are the notes, and its pages the import.
"""

import asyncio
import ctypes
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from statistics import mean, median

from cairn_core.data_folder import DataFolder
from cairn_core.text.passages import split
from cairn_core.text.titles import own_title
from cairn_embedder.models.embedding import Model
from cairn_embedder.models.local import LocalEncoder
from cairn_embedder.policy import GRANITE
from cairn_embedder.settings import ModelSettings
from evals.conflicts import wait_until_compared
from evals.portal_client import PortalClient, sign_in_link
from evals.scratch import Scratch, scratch_cairn

_WRITES = int(os.environ.get("CAIRN_BENCH_WRITES", "16"))
_OLDER_NOTES = 100
_PAUSE_S = 1.5  # so that no write shares the workers' rounds with another
_SAMPLED_EVERY = 6  # the model's own time is scaled up from these passages
_PARAGRAPH = re.compile(r"(?<=\n\n)[A-Z](?:[^\n]|\n(?=\S)){120,600}\.(?=\n\n)")


def _paragraphs(pages: Path) -> Iterator[str]:
    files = sorted(path for path in pages.rglob("*") if path.suffix in (".md", ".mdx", ".rst"))
    found = sorted({text for path in files for text in _PARAGRAPH.findall(path.read_text("utf-8"))})
    if len(found) < (needed := _OLDER_NOTES + _WRITES):
        sys.exit(f"{pages} has {len(found)} paragraphs of a note's length, and {needed} are needed.")
    return iter(random.Random(0).sample(found, needed))


def _cpu_s(cairn: Scratch) -> float:
    """Of Cairn and all of PostgreSQL's processes. The ticks of /proc are too coarse for one write."""
    server = int((DataFolder.at(cairn.data).postgres / "postmaster.pid").read_text().split()[0])
    total, clock, libc = 0.0, ctypes.c_int(), ctypes.CDLL(None)
    for pid in (cairn.pid, server, *map(int, Path(f"/proc/{server}/task/{server}/children").read_text().split())):
        with suppress(OSError):
            if not libc.clock_getcpuclockid(pid, ctypes.byref(clock)):
                total += time.clock_gettime(clock.value)
    ended = Path(f"/proc/{server}/stat").read_text().rpartition(")")[2].split()[13:15]
    return total + sum(map(int, ended)) / os.sysconf("SC_CLK_TCK")


def writes(cairn: Scratch, token: str, pages: Path) -> tuple[float, float]:
    """The CPU that follows a lone write, less what an idle Cairn uses, and the write's own time. Both are means."""
    notes, client = _paragraphs(pages), cairn.client(token)
    for days in (7, 35):  # a clash makes the comparer load its model
        client.call("memory_create", body=f"Snapshots are kept for {days} days.", scope="bench/notes")
    for _ in range(_OLDER_NOTES):
        client.call("memory_create", body=next(notes), scope="bench/notes")
    cairn.wait_until_embedded()
    wait_until_compared(cairn)
    time.sleep(_PAUSE_S)
    before = _cpu_s(cairn)
    time.sleep(10)  # two of every sweep
    idle_share, own_s, later_s = (_cpu_s(cairn) - before) / 10, [], []
    client.close()
    with closing(cairn.client(token)) as client:
        for note in notes:
            client.call("memory_create", body=note, scope="bench/notes")
            before = _cpu_s(cairn)
            time.sleep(_PAUSE_S)
            later_s.append(_cpu_s(cairn) - before - idle_share * _PAUSE_S)
            own_s.append(client.last_call_s)
    return mean(later_s), mean(own_s)


def long_link(cairn: Scratch, token: str) -> tuple[float, float]:
    """The portal's page of a note that uses one link of 40,000 characters 4,000 times, and of plain text as long."""
    linked = f"{'[a] ' * 4000}\n\n[a]: https://example.com/{'a' * 40_000}"
    plain = ("The tide turns twice a day.\n\n" + "Boats leave early, and return at dusk. " * 10) * 200
    with closing(cairn.client(token)) as client:
        made = [client.call("memory_create", body=body, scope="bench/links") for body in (linked, plain[: len(linked)])]
    cairn.wait_until_embedded()
    wait_until_compared(cairn)
    seconds: tuple[list[float], list[float]] = ([], [])
    with closing(PortalClient(sign_in_link(cairn, "bench", "dev"))) as person:
        for _ in range(7):
            for reply, taken in zip(made, seconds, strict=True):
                person.get(f"/memories/{reply['memory']['id']}")
                taken.append(person.last_call_s)
    return median(seconds[0]), median(seconds[1])


def import_lag_s(cairn: Scratch, token: str, pages: Path) -> float:
    environment = os.environ | {"CAIRN_URL": cairn.mcp_url, "CAIRN_TOKEN": token}
    command = [sys.executable, "-m", "cairn_cli", "import", ".", "--scope", "bench/pages", "--mask-secrets"]
    subprocess.run(command, env=environment, cwd=pages, check=True, stdout=subprocess.DEVNULL)
    ended = time.perf_counter()
    cairn.wait_until_embedded()
    return time.perf_counter() - ended


def _imported(cairn: Scratch) -> list[tuple[str, str]]:
    query = "SELECT r.title, r.body FROM memories m JOIN revisions r ON r.memory_id = m.id WHERE m.scope = %(path)s"
    rows = cairn.as_operator(lambda db: db.session(None).rows(query, path="bench/pages"))
    return sorted((own_title(row["title"], row["body"]), row["body"]) for row in rows)


async def _model_s(pages: list[tuple[str, str]]) -> float:
    """The default model's. On one thread, as in the server, with nothing else to do."""
    settings, passages = ModelSettings(), [(p.headings(title), p.text) for title, body in pages for p in split(body)]
    spec = settings.spec_of(GRANITE)
    model = await Model.calibrated(spec, LocalEncoder(spec.source, settings.cache_dir, spec.chunk_tokens))
    started = time.process_time()
    await model.embed_passages(sample := passages[::_SAMPLED_EVERY])
    share = len("".join(map("".join, sample))) / len("".join(map("".join, passages)))
    return (time.process_time() - started) / share


def run() -> None:
    if not (folder := os.environ.get("CAIRN_BENCH_PAGES")):
        print("Skipped: name a folder of about 100 pages, as in CAIRN_BENCH_PAGES=docs make bench.")
        return
    with scratch_cairn() as cairn:
        token = cairn.new_org("bench", ["bench/notes", "bench/links", "bench/pages"])
        later, link = writes(cairn, token, Path(folder)), long_link(cairn, token)
        lag_s = import_lag_s(cairn, token, Path(folder))
        resident_mb, pages = cairn.resident_mb(), _imported(cairn)
    lag = lag_s, asyncio.run(_model_s(pages))
    print("| Measure | Seconds | Result | Target |\n|---|---|---|---|")
    for name, (one, other), target in (
        ("The CPU that follows a write, against the write's own time", later, 3),
        (f"From an import of {len(pages)} pages to their vectors, against the model's time", lag, 1.3),
        ("Opening a note with one long link used 4,000 times, against plain text", link, 3),
    ):
        print(f"| {name} | {one:.3f} to {other:.3f} | {one / other:.2f} | {target} |")
    print(f"| Memory of `cairn up` after all that, without PostgreSQL | | {resident_mb:.0f} MB | 400 |")
