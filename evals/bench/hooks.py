"""Each hook's whole process, against an interpreter that does nothing.

CAIRN_BENCH_NOTES sets the size, and CAIRN_BENCH_RUNS how often each single hook is timed.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from uuid import uuid4

from cairn_cli.hooks import rule_copy
from cairn_client import Cairn
from cairn_client.results import Json
from evals import filler
from evals.scratch import scratch_cairn

_SCOPE = "acme/web"
_PROMPTS = int(os.environ.get("CAIRN_BENCH_RUNS", 30))
_WARM_UP = 2
_RULES = 1000
_ADVICE = 60
_FIRST_RULES = 40  # those with triggers that are there for the conversation
_TURNS = 5
_PASSED = {"stdout": "PASS src/orders.test.ts\n" * 18 + "Tests: 90 passed, 90 total\nTime: 4.1 s", "stderr": ""}
# What the agent calls, and whether one of the rules refuses it.
_CALLS = {
    "a command": ("Bash", {"command": "cd web && npm test -- --watch=false | tail -20"}, False),
    "an edit of 200 lines": ("Write", {"file_path": "src/a.py", "content": "total = add(total, 1)\n" * 200}, False),
    "a command that is refused": ("Bash", {"command": "cd web && sudo tool500 deploy --force"}, True),
    "an edit that is refused": ("Write", {"file_path": "src/a.py", "content": "legacy501(total)\n"}, True),
}


def _timed(command: list[str], given: str, folder: str, variables: dict[str, str]) -> tuple[float, bool]:
    started = time.perf_counter()
    done = subprocess.run(command, input=given, capture_output=True, text=True, cwd=folder, env=variables, check=True)
    seconds = time.perf_counter() - started
    if done.stderr:
        sys.exit(done.stderr)
    return seconds, bool(done.stdout)


def _add_advice(url: str, token: str) -> None:
    """Conventions and lessons with no trigger, against which edits and errors are matched."""
    with Cairn(url, token) as client:
        for number, text in enumerate(filler.questions(_ADVICE)):
            client.add(f"Point {number}. {text} " * 4, kind="convention" if number % 4 else "lesson")


def _trigger(number: int) -> Json:
    """Half are for commands, and half for edits."""
    on_command = {"on": "command", "pattern": f"^tool{number} .*--force( |$)"}
    on_edit = {"on": "edit", "pattern": rf"\blegacy{number}\(", "paths": ["src/**/*.py"]}
    return (on_edit if number % 2 else on_command) | {"action": "block"}


def _add_rules(url: str, token: str) -> None:
    """Personal ones, which act at once."""
    with Cairn(url, token) as client:
        for number in range(_FIRST_RULES):
            body = f"Part {number} has a newer way, which keeps the ledger whole. " * 8
            client.call("memory_create", body=body, kind="convention", triggers=[_trigger(number)])


def _grow_copy(home: str) -> None:
    """The hook before a call reads only this file. Through the server, the rules would take minutes to embed."""
    (path,) = map(str, Path(home).rglob("rules-*.jsonl"))
    copy = rule_copy.RuleCopy(path)
    model = next(rule for rule in copy.rules if rule.get("triggers"))
    more = [model | {"id": str(uuid4()), "triggers": [_trigger(number)]} for number in range(_FIRST_RULES, _RULES)]
    rule_copy.write(path, {"version": copy.version, "scopes": copy.scopes}, copy.rules + more, time.time())


def _row(name: str, arguments: list[str], events: list[Json], home: str, variables: dict[str, str]) -> tuple[str, int]:
    """And how many of the events got an answer."""
    idle, hooks, answered = [], [], 0
    for number, event in enumerate(events):
        idle.append(_timed([sys.executable, "-c", "pass"], "", home, variables)[0])
        given = json.dumps({"session_id": f"s{number // 10}", "cwd": home} | event)
        seconds, has_text = _timed(arguments, given, home, variables)
        hooks.append(seconds)
        answered += has_text and number >= _WARM_UP
    hook_ms, idle_ms = (1000 * median(times[_WARM_UP:]) for times in (hooks, idle))
    return f"| {name} | {hook_ms:.0f} | {idle_ms:.0f} | {hook_ms / idle_ms:.1f} |", answered


def _conversation(home: str) -> Iterator[tuple[str, Json]]:
    """Each hook's moment and event. A turn has 8 reads of 5 new files, 5 edits, and 7 commands of which one fails."""
    yield "start", {"source": "startup"}
    for turn, prompt in enumerate(filler.questions(_TURNS)):
        yield "prompt", {"prompt": prompt}
        paths = [Path(home, "src", f"part{turn}", f"file{number}.py") for number in range(5)]
        paths[0].parent.mkdir(parents=True, exist_ok=True)
        for path in paths:
            path.write_text("total = add(total, 1)\n" * 200)
        for path in paths + paths[:3]:
            yield "file", {"tool_name": "Read", "tool_input": {"file_path": str(path)}}
        for path in paths:
            edit = {"file_path": str(path), "old_string": "add(total, 1)", "new_string": "retry(order, limit=3)"}
            yield from ((moment, {"tool_name": "Edit", "tool_input": edit}) for moment in ("before", "file"))
        for number in range(7):
            call = {"tool_name": "Bash", "tool_input": {"command": f"npm test -- --shard={number} | tail -20"}}
            yield "before", call
            passed, failed = {"tool_response": _PASSED}, {"error": "Exit code 1\nError: read ECONNRESET"}
            yield ("file", call | passed) if number else ("failure", call | failed)
        yield "end", {}


def _conversation_rows(program: str, home: str, variables: dict[str, str]) -> list[str]:
    """Against starting Python once for each prompt and call. Then what each kind of hook adds to that."""
    spent_ms: dict[str, float] = defaultdict(float)
    idle_ms = 0.0
    for moment, event in _conversation(home):
        words = ["brief", "--hook", "claude-code"] if moment == "start" else ["hook", "claude-code", moment]
        given = json.dumps({"session_id": "whole", "cwd": home} | event)
        kind = f"after {event['tool_name']}" if moment == "file" else moment
        spent_ms[kind] += 1000 * _timed([program, *words], given, home, variables)[0]
        if moment in ("prompt", "file", "failure"):
            idle_ms += 1000 * _timed([sys.executable, "-c", "pass"], "", home, variables)[0]
    hooks_ms = sum(spent_ms.values())
    whole = f"| 5 prompts and 100 calls | {hooks_ms:.0f} | {idle_ms:.0f} | {hooks_ms / idle_ms:.1f} | at most 5 |"
    return [whole, *(f"| Of that, {kind} | {ms:.0f} | | {ms / idle_ms:.2f} | |" for kind, ms in spent_ms.items())]


def run() -> None:
    notes, program = int(os.environ.get("CAIRN_BENCH_NOTES", 2000)), str(Path(sys.executable).with_name("cairn"))
    hook = [program, "hook", "claude-code"]
    with tempfile.TemporaryDirectory() as home:
        with scratch_cairn(comparer="none") as cairn:  # it would compete with the hooks for minutes
            filler.fill(cairn, token := cairn.new_org("acme", [_SCOPE]), _SCOPE, notes)
            variables = {"HOME": home, "PATH": os.environ["PATH"], "CAIRN_HOOK_TIMEOUT": "30", "CAIRN_TOKEN": token}
            _timed([program, "connect", "claude-code", "--url", cairn.mcp_url, "--scope", _SCOPE], "", home, variables)
            prompts: list[Json] = [{"prompt": prompt} for prompt in filler.questions(_WARM_UP + _PROMPTS)]
            row, answered = _row("A prompt", [*hook, "prompt"], prompts, home, variables)
            rows = [f"{row} at most 8 |"]
            _add_advice(cairn.mcp_url, token)
            _add_rules(cairn.mcp_url, token)
            cairn.wait_until_embedded()
            rows += _conversation_rows(program, home, variables)
        _grow_copy(home)
        # The server has stopped, so a request would fail, and end the run.
        for name, (tool, given, is_refused) in _CALLS.items():
            calls: list[Json] = [{"tool_name": tool, "tool_input": given}] * (_WARM_UP + _PROMPTS)
            row, refused = _row(f"Before {name}", [*hook, "before"], calls, home, variables)
            if refused != _PROMPTS * is_refused:
                sys.exit(f"{refused} of {_PROMPTS} calls were refused before {name}.")
            rows.append(f"{row} at most 3 |")
    print(f"Medians of {_PROMPTS}. Prompts are over {notes:,} notes, on loopback, and {answered} got passages.")
    print(f"The conversation has {_ADVICE + _FIRST_RULES} rules in reach, {_FIRST_RULES} of them with triggers.")
    print(f"Single calls are checked against {_RULES:,} rules, with the server stopped.\n")
    print("| Hook | ms | `python -c pass`, ms | Ratio | Target |\n|---|---|---|---|---|", *rows, sep="\n")
