"""Text that is costly to read, in a running Cairn and in a process whose CPU time is capped."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.unit.test_normal_forms import MARKS

SOAK = int(os.environ.get("CAIRN_TEST_SOAK", "0"))


async def test_a_note_with_a_long_run_of_combining_marks_is_stored_and_found(team):
    note = await team.note(MARKS)
    assert await team.reader.found("walrus", mode="text") == [note["id"]]
    assert (await team.maintainer.get(f"/memories/{note['id']}")).status_code == 200


WORST_CASES = """
import itertools, os, pathlib, resource, sys, tempfile
from cairn_cli.importer.discovery import read_all
from cairn_core.text.analysis import analyze_query, analyze_revision, needles
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_runtime.settings import CacheSettings
from cairn_core.text.titles import title_from
from cairn_embedder.policy import chunk
from cairn_search.ranking.snippets import Snippets
from evals.bench.parsers import awkward_files
from evals.process_use import peak_mb

scanner = SecretScanner(CacheSettings().cache_dir)
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
for unit in ("a", " ", "a.", "aA", "_", "a_", "1.", "\\n", "#", "锁", "\\u0301", "password=", "a://a:", "-----BEGIN "):
    body = "x" + unit * (256 * 1024 // len(unit.encode())) + "!"
    scanner.refuse_secrets({"body": body})
    analyze_revision(title_from(body), body), analyze_query(body[:2000]), chunk("", body, len, 256)
    Snippets(needles(body[:2000])).of(body, 320)
with tempfile.TemporaryDirectory() as folder:
    pathlib.Path(folder, "adr").mkdir()
    for name, _, text in itertools.islice(awkward_files(250_000), 0, None, int(sys.argv[1])):
        (path := pathlib.Path(folder, name)).write_text(text)
        read_all([path])
print(peak_mb(os.getpid()))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells a program's own peak of memory")
def test_the_worst_texts_within_the_limits_stay_under_caps_on_cpu_and_memory():
    """In line with size, all of it takes a few seconds; anything quadratic would take many minutes."""
    command = [sys.executable, "-c", WORST_CASES, "1" if SOAK else "13"]
    peak_mb = float(subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, check=True).stdout)
    assert 0 < peak_mb < 1024
