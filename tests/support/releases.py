"""Released versions, run against today's schema and services."""

import asyncio
import json
import subprocess
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import pytest

from tests.support.instance import environment, stop
from tools.releases import COMMITS, NoHistory, released

# The JSON that a release hands whole to a decoder, which refuses a key that it does not know.
_DECODE_EVERYTHING = """
import sys, psycopg
from cairn_api.v1 import types_pb2
from cairn_embedder.rules import ModelSpec

Actor = type(types_pb2.Memory().author)
with psycopg.connect(sys.argv[1], options="-c search_path=cairn,public") as sql:
    for decode, query in (
        (types_pb2.Memory, "SELECT card(m, r, now()) FROM memories m JOIN revisions r ON r.memory_id = m.id"),
        (types_pb2.Memory, '''SELECT card(m, r, e.at) FROM events e, jsonb_populate_record(NULL::memories, e.state) m,
                              revisions r WHERE (r.scope_id, r.memory_id, r.number) = (e.scope_id, e.memory_id, m.served_revision)'''),
        (Actor, "SELECT actor FROM events UNION SELECT requested_by FROM reviews UNION SELECT flagged_by FROM flags"),
        (ModelSpec, "SELECT spec FROM models"),
    ):
        for (fields,) in sql.execute(query):
            decode(**fields)
"""


def release_or_skip(version):
    try:
        return released(version)
    except NoHistory as reason:
        pytest.skip(str(reason))


def undecodable(release, database_url):
    """The complaint of the release's own decoders about any memory in the database, past or present."""
    ran = subprocess.run([*release.python, "-c", _DECODE_EVERYTHING, database_url], capture_output=True, text=True)
    return ran.stderr.strip().splitlines()[-1] if ran.returncode else ""


def assert_every_release_decodes(database_url):
    """For the shared instance at the end of a run, when it holds every state that any test could reach."""
    with suppress(NoHistory):  # which test_releases.py reports
        for version in COMMITS:
            assert not (complaint := undecodable(released(version), database_url)), f"version {version}: {complaint}"


@asynccontextmanager
async def running(command, log, **settings):
    """Yields the line of JSON that it prints when ready."""
    with log.open("ab") as errors:
        process = await asyncio.create_subprocess_exec(
            *map(str, command), env=environment(rate_limit=0, **settings), stdout=subprocess.PIPE, stderr=errors
        )
    try:
        line = await asyncio.wait_for(process.stdout.readline(), 300)
        assert line, log.read_text()
        yield json.loads(line)
    finally:
        await stop(process)


def colocated(python, services, log):
    return running([*python, Path(__file__).with_name("colocated.py"), json.dumps(services)], log)
