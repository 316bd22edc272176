"""A prompt hook's whole process, against an interpreter that does nothing. CAIRN_BENCH_NOTES sets the size."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from evals import filler
from evals.scratch import scratch_cairn

_SCOPE = "acme/web"
_PROMPTS = 60
_WARM_UP = 5


def _timed(command: list[str], given: str, folder: str, variables: dict[str, str]) -> tuple[float, bool]:
    started = time.perf_counter()
    done = subprocess.run(command, input=given, capture_output=True, text=True, cwd=folder, env=variables, check=True)
    seconds = time.perf_counter() - started
    if done.stderr:
        sys.exit(done.stderr)
    return seconds, bool(done.stdout)


def run() -> None:
    notes, program = int(os.environ.get("CAIRN_BENCH_NOTES", 2000)), str(Path(sys.executable).with_name("cairn"))
    with scratch_cairn() as cairn, tempfile.TemporaryDirectory() as home:
        filler.fill(cairn, token := cairn.new_org("acme", [_SCOPE]), _SCOPE, notes)
        variables = {"HOME": home, "PATH": os.environ["PATH"], "CAIRN_HOOK_TIMEOUT": "30", "CAIRN_TOKEN": token}
        _timed([program, "connect", "claude-code", "--url", cairn.mcp_url, "--scope", _SCOPE], "", home, variables)
        idle, hooks, answered = [], [], 0
        for number, prompt in enumerate(filler.questions(_WARM_UP + _PROMPTS)):
            event = json.dumps({"session_id": f"s{number // 10}", "cwd": home, "prompt": prompt})
            idle.append(_timed([sys.executable, "-c", "pass"], "", home, variables)[0])
            seconds, has_text = _timed([program, "hook", "claude-code", "prompt"], event, home, variables)
            hooks.append(seconds)
            answered += has_text and number >= _WARM_UP
    hook_ms, idle_ms = (1000 * median(times[_WARM_UP:]) for times in (hooks, idle))
    print(f"Median of {_PROMPTS} prompts over {notes:,} notes, on loopback; {answered} got passages.\n")
    print("| A prompt hook, ms | `python -c pass`, ms | Ratio | Target |\n|---|---|---|---|")
    print(f"| {hook_ms:.0f} | {idle_ms:.0f} | {hook_ms / idle_ms:.1f} | at most 8 |")
