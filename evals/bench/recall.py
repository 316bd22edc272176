"""A recall's time, to a search's: among short notes, and with this project's docs, anchors and hints among them."""

from pathlib import Path

from cairn_cli.importer.sync.recall_hints import as_argument
from cairn_core.text.passages import split
from evals import filler
from evals.mcp_client import McpClient
from evals.metrics import p50_p95_ms
from evals.scratch import scratch_cairn

_ROOT = Path(__file__).parents[2]
_NOTES = 1000
_TASKS = 150
_PATHS_PER_TASK = 5
_RULES = 20


def _add_docs(client: McpClient, paths: list[str]) -> list[str]:
    """Returns their headings, as tasks."""
    headings: list[str] = []
    for page in sorted((_ROOT / "docs").glob("*.md")):
        made = client.call("memory_create", body=(text := page.read_text()), scope="acme")
        names = list(dict.fromkeys(passage.section for passage in split(text)))
        hints = {(name, path): 1.0 for at, name in enumerate(names, len(headings)) for path in paths[at % 20 :: 20]}
        client.call("import_hints", memories=[as_argument(made["memory"]["id"], hints)])
        headings += names
    for path in paths[:: len(paths) // _RULES]:
        client.call("memory_create", body=f"Keep {path} short.", kind="convention", anchors=[path], scope="acme")
    return [f"Change how {heading.replace(' >', '')} works" for heading in headings][:_TASKS]


def _print_row(name: str, client: McpClient, tasks: list[str], paths: list[str]) -> None:
    """The calls take turns, so that the machine's moods fall on all alike."""
    seconds: list[list[float]] = [[], [], []]
    for at, task in enumerate(tasks):
        in_hand = paths[at % (len(paths) - _PATHS_PER_TASK) :][:_PATHS_PER_TASK]
        calls: tuple[tuple[str, dict[str, object]], ...] = (
            ("memory_search", {"query": task}),
            ("memory_recall", {"task": task, "paths": in_hand}),
            ("memory_recall", {"task": task, "unasked": True, "max_chars": 6000}),
        )
        for times, (tool, arguments) in zip(seconds, calls, strict=True):
            client.call(tool, **arguments)
            times.append(client.last_call_s)
    search, *recalls = (p50_p95_ms(times)[0] for times in seconds)
    print(f"| {name} | {search:.1f} | {' | '.join(f'{ms:.1f} ({ms / search:.2f})' for ms in recalls)} |", flush=True)


def run() -> None:
    paths = sorted(path.relative_to(_ROOT).as_posix() for path in (_ROOT / "services").rglob("*.py"))
    print(f"| Stored | Search p50 ms | Recall with paths (target 1.5) | As a prompt's hook asks |\n{'|---' * 4}|")
    with scratch_cairn(comparer="none") as cairn:
        token = cairn.new_org("acme")
        filler.fill(cairn, token, "acme", _NOTES)
        client = cairn.client(token)
        _print_row(f"{_NOTES:,} notes", client, list(filler.questions(_TASKS)), paths)
        tasks = _add_docs(client, paths)
        cairn.wait_until_embedded()
        _print_row("And the docs", cairn.client(token), tasks, paths)
