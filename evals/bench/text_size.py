"""Whether the cost of a text grows in line with its size."""

import tempfile
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from timeit import repeat

from cairn_cli.check.anchors import WorkingTree
from cairn_cli.importer.discovery import read_all
from cairn_core.scanning.secret_scan import SecretScanner
from cairn_core.text.analysis import analyze_revision, needles
from cairn_embedder.policy import chunk
from cairn_runtime.settings import CacheSettings
from cairn_search.ranking.snippets import Snippets
from evals import filler

_SIZES = (2500, 25_000, 250_000)


def run() -> None:
    prose = "\n\n".join(note.body for note in islice(filler.notes("sizes"), 5000))
    scanner, query = SecretScanner(CacheSettings().cache_dir), filler.questions(1)[0]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "0001-adr.md")
        steps: dict[str, Callable[[str], object]] = {
            "Secret scan": lambda text: scanner.refuse_secrets({"body": text}),
            "Search terms": lambda text: analyze_revision("", text),
            "Chunks": lambda text: chunk("", text, lambda part: len(part) // 4, 256),
            "Snippet": lambda text: Snippets(needles(query)).of(text, 320),
            "Importer": lambda _: read_all([path]),
            "Anchor check": lambda _: WorkingTree(path.parent).judge(f"{path.name}::Status"),
        }
        print(f"| Step | ms at {_SIZES[0]:,} characters | Ten times that, ratio | Ten times again |\n{'|---' * 4}|")
        for name, step in steps.items():
            costs = []
            for size in _SIZES:
                path.write_text(text := f"# A\n\n## Status\n\nAccepted\n\n## Decision\n\n{prose}"[:size], "utf-8")
                costs.append(min(repeat(partial(step, text), number=1, repeat=7)))
            print(f"| {name} | {costs[0] * 1000:.2f} | {costs[1] / costs[0]:.1f} | {costs[2] / costs[1]:.1f} |")
