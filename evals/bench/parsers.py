"""The importer's readers on awkward files, against plain prose of the same size and format. It needs no server."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

from cairn_cli.importer.discovery import read_all

_CHARS = int(os.environ.get("CAIRN_BENCH_CHARS", str(250_000)))
_READ = (
    "import pathlib, sys, cairn_cli.main, cairn_cli.importer.command as command;"
    "command.read_all([pathlib.Path(sys.argv[1])])"
)

_ANYWHERE = (" ", "\n", "a", "[", "[a](", "*a", "`", "`a` ", "|", "<!--", "<a ", "> ", "- a\n", "![](data:image/a;a")
_STATUSES = ("Superseded by ", "ADR 1, ", "Accepted, (", "Status: x\n", "This ADR is ", "~~", "1-")
_MARKDOWN = ("# a\n", "```\n", "---\n", "a\n=\n", "{{", "{{<", "{%", "{% a %}", "{% raw %}", "- [a](a.md)\n")
# By file name: how such a file starts, and what is repeated after that.
FORMATS = {
    "adr/0001-a.md": (("# A\n\n## Status\n\nx", "# [b](", "---\ntags: ", "---\nstatus: '"), (*_STATUSES, *_MARKDOWN)),
    "AGENTS.md": (("# A\n\n", "---\nglobs: "), ("## a b\n", "## a\nb\n", "@a ", "@a.md\n", "{a,b}", "```\n")),
    "a.mdx": (("# A\n\n",), ("<A ", "<A b={", "<A/>", "{/*", "import {\n ", "export const\n", '<A b="')),
    "a.md.erb": (("# A\n\n",), ("<%", "<%= a %>", "<% '", "%")),
    "adr/0001-a.rst": (("A\n===\n\n", ":a: "), ("a\n=\n\n", "====\n", ":a: b\n", ":a:`", ".. a\n", "a::\n", "\n ")),
    "adr/0001-a.adoc": (
        ("= A\n\n", "|===\n"),
        ("== a\n", "----\n", ":a: {a}{a}\n", "{a}", "<<", "link:", "a::", "[a]\n"),
    ),
    "a.html": (
        ("<h1>A</h1>",),
        ("<div>", "<b>a</b>", "<ul><li>a", "<table><tr><td>", "<td>a", "&amp;", "<pre", "<main "),
    ),
}


def awkward_files(chars: int) -> Iterator[tuple[str, str, str]]:
    """Each file's name, a short description, and its text."""
    for name, (starts, units) in FORMATS.items():
        for start in starts:
            for unit in (*_ANYWHERE, *units):
                end = "\n---\nText." if start.startswith("---") else "!"
                yield name, f"{start[-8:]!r} + {unit!r}…", start + unit * (chars // len(unit)) + end


def _prose(name: str) -> str:
    words = [word for word in " ".join(topics.values()).split() if word.isalpha()]
    lines = [" ".join(words[start : start + 14]) + "." for start in range(0, len(words), 14)]
    form = "<p>{}</p>\n" if name.endswith(".html") else "{}\n\n"
    text = "".join(form.format("\n".join(lines[start : start + 4])) for start in range(0, len(lines), 4))
    return FORMATS[name][0][0] + (text * (1 + _CHARS // len(text)))[:_CHARS]


def _reading_s(path: Path, text: str, tries: int) -> float:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    times = []
    for _ in range(tries):
        started = time.process_time()
        read_all([path])
        times.append(time.process_time() - started)
    return min(times)


def _process_s(path: Path, text: str) -> float:
    """With the start of the command, which is what a user waits for."""
    path.write_text(text)
    times = []
    for _ in range(3):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([sys.executable, "-c", _READ, path], check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return min(times)


def run() -> None:
    print(f"CPU time for one file of {_CHARS:,} characters (CAIRN_BENCH_CHARS).\n")
    print("| File | Plain, ms | Slowest, ms | Ratio | Over 3 times | Ratio with start-up | Slowest input |")
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in FORMATS:
            path, prose = Path(folder, name), _prose(name)
            plain = _reading_s(path, prose, 5)
            files = [(about, text) for other, about, text in awkward_files(_CHARS) if other == name]
            times = [(_reading_s(path, text, 2), about, text) for about, text in files]
            slowest, about, text = max(times)
            over = f"{sum(seconds > 3 * plain for seconds, _, _ in times)} of {len(times)}"
            whole = _process_s(path, text) / _process_s(path, prose)
            figures = f"{plain * 1000:.0f} | {slowest * 1000:.0f} | {slowest / plain:.1f} | {over} | {whole:.1f}"
            print(f"| {name} | {figures} | `{about}` |", flush=True)
