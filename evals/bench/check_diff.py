"""`cairn check --diff` on a change of 100,000 lines, against one of 10,000. CAIRN_BENCH_RULES sets how many rules."""

import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from evals.scratch import scratch_cairn

_SCOPE = "acme/web"
_SIZES = (10_000, 100_000)
_TRIES = 3


def _write_change(folder: Path, lines: int, lines_a_file: int, rules: int) -> None:
    """One line in a hundred breaks a rule."""
    for start in range(0, lines, lines_a_file):
        text = "".join(
            f"    total = old_call_{number // 100 % rules}(total)\n"
            if number % 100 == 0
            else f"    value_{number} = compute(value_{number - 1}, limit={number})\n"
            for number in range(start, start + lines_a_file)
        )
        (folder / f"module_{start}.py").write_text(text)


def _check_s(lines: int, lines_a_file: int, rules: int, variables: dict[str, str]) -> float:
    """CPU time of the command and its git, the least of some tries."""
    with tempfile.TemporaryDirectory() as folder:
        git = ["git", "-C", folder, "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
        subprocess.run([*git, "init", "-q"], check=True)
        subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
        _write_change(Path(folder), lines, lines_a_file, rules)
        subprocess.run([*git, "add", "-A"], check=True)
        command = [str(Path(sys.executable).with_name("cairn")), "check", "--diff", "HEAD", "--json"]
        times = []
        for _ in range(_TRIES):
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            report = json.loads(subprocess.check_output(command, cwd=folder, env=os.environ | variables))
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            times.append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
            if len(report["hits"]) != lines // 100:
                sys.exit(f"It found {len(report['hits'])} of the {lines // 100} lines that break a rule.")
    return min(times)


def run() -> None:
    rules = int(os.environ.get("CAIRN_BENCH_RULES", 100))
    with scratch_cairn() as cairn:
        client = cairn.client(token := cairn.new_org("acme", [_SCOPE]))
        for number in range(rules):  # personal ones act with no review
            trigger = {"on": "edit", "pattern": rf"\bold_call_{number}\(", "paths": ["*.py"], "action": "stop"}
            client.call("memory_create", body=f"Replace old_call_{number}.", kind="convention", triggers=[trigger])
        variables = {"CAIRN_URL": cairn.mcp_url, "CAIRN_TOKEN": token, "CAIRN_SCOPE": _SCOPE}
        print(f"CPU time of the command, with {rules:,} edit triggers.\n")
        print("| Change | 10,000 lines, s | 100,000 lines, s | Ratio | Target |\n|---|---|---|---|---|")
        for shape, lines_a_file in (("Files of 100 lines", 100), ("One file", 0)):
            small, large = (_check_s(lines, lines_a_file or lines, rules, variables) for lines in _SIZES)
            print(f"| {shape} | {small:.2f} | {large:.2f} | {large / small:.1f} | at most 12 |", flush=True)
