"""`cairn task run`: runs the caller's scheduled tasks on this machine, under their credentials."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType

from cairn_cli.output import Json, one_line, print_json, quoted
from cairn_client import tasks
from cairn_client.transport import Server, Unreachable
from cairn_core.errors import CairnError, InvalidArgument, InvalidState, Unavailable
from cairn_core.kinds.tasks import OBSTACLES

_POLL_S = 10
_GRACE_S = 10  # between asking a command to stop and killing it
_TICK_S = 0.2
_STDERR = 2
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


def _say(text: str) -> None:
    """Prints to standard error, because standard output belongs to the task's command."""
    print(one_line(text), file=sys.stderr, flush=True)


def _stop(child: subprocess.Popen[bytes]) -> None:
    """Stops the command and every process that it started."""
    if sys.platform == "win32":
        child.kill()
    else:
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(child.pid, signal.SIGTERM)
            child.wait(_GRACE_S)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(child.pid, signal.SIGKILL)
    child.wait()


class Runner:
    def __init__(self, command: list[str], scope: str, lease_s: int, as_json: bool) -> None:
        # An occurrence runs once, so a misspelt command must not use one up.
        if not (program := shutil.which(command[0])):
            raise InvalidArgument(f"No program named {quoted(command[0])} can be run. Check its name and PATH.")
        self._command, self._scope, self._lease_s, self._as_json = [program, *command[1:]], scope, lease_s, as_json
        self._server = Server.configured()
        self._signal = 0
        self._waiting: list[Json] = []

    def run(self, once: bool) -> int:
        """Returns the exit status."""
        with self._catching_signals():
            while not self._signal:
                try:
                    results = self._run_due()
                except (Unavailable, Unreachable) as failure:
                    if once:
                        raise
                    _say(f"{failure} Trying again in {_POLL_S} seconds.")
                else:
                    if self._as_json and (once or results):
                        print_json({"results": results, "waiting": self._waiting})
                        sys.stdout.flush()
                    if once and not self._signal:
                        return int(any(result["state"] != "done" for result in results))
                self._sleep(_POLL_S)
        return 128 + self._signal

    @contextmanager
    def _catching_signals(self) -> Iterator[None]:
        def note(number: int, _: FrameType | None) -> None:
            self._signal = number

        caught = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]  # as under nohup
        before = {number: signal.signal(number, note) for number in caught}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while not self._signal and time.monotonic() < deadline:
            time.sleep(_TICK_S)

    def _run_due(self) -> list[Json]:
        """Runs each due task at most once, so that a frequent task cannot keep the others waiting."""
        results: list[Json] = []
        while not self._signal:
            asked = {"scope": self._scope, "lease_s": self._lease_s, "skip": [result["id"] for result in results]}
            due = tasks.claim(self._server, "task_claim_run", **asked)
            if due["task"]:
                results.append(self._run_one(due["task"], due["claim"]))
                continue
            for refused in due["refused"]:
                _say(f"Task {refused['id']} was refused: {refused['reason']}.")
                results.append(refused | {"state": "refused"})
            for waiting in due["waiting"]:
                if waiting not in self._waiting:
                    _say(f"Task {waiting['id']} does not run yet. {OBSTACLES.get(waiting['reason'], '')}")
            self._waiting = due["waiting"]
            break
        return results

    def _run_one(self, task: Json, claim: Json) -> Json:
        _say(f"Running task {task['id']} in {task['scope']}, due {claim['occurrence']}: {quoted(task['title'])}")
        result = {"id": task["id"], "occurrence": claim["occurrence"]}
        try:
            ending = self._execute(task, claim)
            self._record(claim, ending)
        except (Unavailable, Unreachable):
            raise
        except CairnError as refusal:
            _say(f"Task {task['id']} lost its claim. {refusal.message}")
            return result | {"state": "lost"}
        _say(f"Task {task['id']}: {ending['state']}. {ending.get('note', '')}")
        return result | ending

    def _execute(self, task: Json, claim: Json) -> Json:
        """Runs the command, and returns what to report. Its output is never sent, since it may hold anything."""
        about = {"CAIRN_SCOPE": task["scope"], "CAIRN_TASK": task["id"], "CAIRN_OCCURRENCE": claim["occurrence"]}
        with tempfile.TemporaryFile() as body:  # a pipe would block on a command that does not read it
            body.write(task["body"].encode())
            body.seek(0)
            try:
                child = subprocess.Popen(
                    self._command,
                    stdin=body,
                    stdout=_STDERR if self._as_json else None,
                    env=os.environ | about,
                    start_new_session=True,
                )
            except OSError as failure:
                return {"state": "failed", "note": f"The command did not start: {failure.strerror}."}
        try:
            self._renew_until_exit(child, claim)
        finally:
            if child.poll() is None:
                _stop(child)
        status = child.returncode if child.returncode >= 0 else 128 - child.returncode
        if self._signal:
            return {"state": "failed", "exit_status": status, "note": "Its runner was stopped."}
        if status:
            return {"state": "failed", "exit_status": status, "note": f"The command exited with status {status}."}
        return {"state": "done", "exit_status": 0}

    def _renew_until_exit(self, child: subprocess.Popen[bytes], claim: Json) -> None:
        """Renews the claim while the command runs. Raises if the claim is lost, but not if the server is down."""
        pause_s = min(self._lease_s / 4, 60)
        renew_at = time.monotonic() + pause_s
        while not self._signal:
            with suppress(subprocess.TimeoutExpired):
                child.wait(_TICK_S)
                return
            if time.monotonic() >= renew_at:
                renew_at = time.monotonic() + pause_s
                with suppress(Unavailable, Unreachable):
                    tasks.report(self._server, claim=claim["id"], state="working")

    def _record(self, claim: Json, ending: Json) -> None:
        """Reports how the run ended. While the server is down, it retries for as long as the lease could last."""
        deadline = time.monotonic() + self._lease_s
        while True:
            try:
                tasks.report(self._server, claim=claim["id"], request_id=claim["id"], **ending)
                return None
            except InvalidState as refusal:
                if not (refusal.details.get("cap") and ending.get("note")):
                    raise
                return self._record(claim, ending | {"note": ""})  # a full organization still learns of the failure
            except (Unavailable, Unreachable):
                if self._signal or time.monotonic() > deadline:
                    raise
            self._sleep(_POLL_S)
