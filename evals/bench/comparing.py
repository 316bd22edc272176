"""Search while the comparer works through a backlog of CAIRN_BENCH_NOTES, against search while it is idle."""

import os
import sys
import time

from cairn_db.operator import status
from evals import filler
from evals.metrics import p50_p95_ms
from evals.scratch import Scratch, scratch_cairn

_SCOPE = "bench"
_ROUNDS = 3
_ALONE_S = 10
_SEARCHES = 150
# The filler's notes have none, and the comparer follows events.
_ADD_EVENTS = """
WITH added AS (
  INSERT INTO events (scope_id, seq, memory_id, memory_key, type, revision, actor, at)
  SELECT scope_id, row_number() OVER (ORDER BY key), id, key, 'created', 1, '{}', now() FROM memories
  WHERE scope = %(path)s RETURNING scope_id
)
UPDATE scope_counters SET last_event = (SELECT count(*) FROM added) WHERE scope_id IN (SELECT scope_id FROM added)
"""


def _backlog(cairn: Scratch) -> int:
    return int(cairn.as_operator(status.status)["comparison_backlog"])


def _hold(cairn: Scratch, seconds: int) -> None:
    """Takes the comparer's turn, as another replica would, or gives it back."""
    take = """
    INSERT INTO leases SELECT 'comparer:' || id, gen_random_uuid(), now() + %(seconds)s * interval '1 s' FROM scopes
    WHERE path = %(path)s ON CONFLICT (name) DO UPDATE SET holder = excluded.holder, expires_at = excluded.expires_at
    """
    cairn.as_operator(lambda db: db.session(None).rows(take, seconds=seconds, path=_SCOPE))
    time.sleep(1.5)


def run() -> None:
    notes = int(os.environ.get("CAIRN_BENCH_NOTES", "10000"))
    with scratch_cairn(comparer="local") as cairn:
        token = cairn.new_org(_SCOPE)
        filler.fill(cairn, token, _SCOPE, notes)
        cairn.as_operator(lambda db: db.session(None).rows(_ADD_EVENTS, path=_SCOPE))
        seconds: dict[bool, list[float]] = {False: [], True: []}
        client, compared, busy_s = cairn.client(token), 0, 0.0
        while _backlog(cairn) > notes - 50:  # until the model has loaded, and notes have others to meet
            time.sleep(1)
        for is_busy in [False, True] * _ROUNDS:
            _hold(cairn, 0 if is_busy else 600)
            before, started = _backlog(cairn), time.monotonic()
            for query in filler.questions(_SEARCHES):
                client.call("memory_search", query=query, scope=_SCOPE)
                seconds[is_busy].append(client.last_call_s)
            if is_busy:
                compared, busy_s = compared + before - _backlog(cairn), busy_s + time.monotonic() - started
        before = _backlog(cairn)
        time.sleep(_ALONE_S)
        alone = (before - _backlog(cairn)) / _ALONE_S
        if not compared or not _backlog(cairn):
            sys.exit("The comparer was not at work throughout, so the figures would mislead.")
        (idle_p50, idle_p95), (busy_p50, busy_p95) = map(p50_p95_ms, seconds.values())
        print("| Measure | Result | Target |\n|---|---|---|")
        print(f"| Search p50 / p95, idle | {idle_p50:.1f} / {idle_p95:.1f} ms | |")
        print(f"| The same while {notes:,} notes are compared | {busy_p50:.1f} / {busy_p95:.1f} ms | |")
        print(f"| p95, busy to idle | {busy_p95 / idle_p95:.2f} | at most 2 |")
        print(f"| Notes compared a second: meanwhile / alone | {compared / busy_s:.1f} / {alone:.1f} | |")
        client.close()
