"""Data that a released Cairn wrote still opens (U2). Each release that adds a migration records its own:

CAIRN_TEST_RECORD=tests/upgrades/v2.sql .venv/bin/pytest tests/test_upgrade.py
"""

import os
import re
import subprocess
from datetime import timedelta
from pathlib import Path

import psycopg
import pytest

from cairn_core.proofs import token_proof
from cairn_db.upgrade import versions
from cairn_db.upgrade.migrate import migrate
from cairn_identity import store
from cairn_server.local.programs import postgres_programs
from tests.support.instance import Org, new_team, running_instance

TOKEN = "recorded"
RECORDING = os.environ.get("CAIRN_TEST_RECORD")


async def record(path, data, url):
    async with running_instance(data, url) as cairn:
        team = await new_team(await cairn.org("acme"))
        rule = await team.approved("Retries stop after three attempts.", tags=["http"], source="https://example.com/1")
        await team.writer.update(id=rule["id"], expected_revision=1, body="Retries stop after five attempts.")
        await team.reader.flag(id=rule["id"], revision=1, reason="The code says four.")
        old = await team.note("Builds run on Jenkins.")
        await team.writer.create(body="Builds run on Actions.", supersedes=old["id"], supersedes_revision=1)
        await team.writer.write("Zürich 缓存 is personal.")
        async with cairn.db.transaction(None) as tx:
            wren = await store.get_principal(tx, "acme", "wren")
            await store.issue_credential(tx, wren.id, token_proof(TOKEN), timedelta(days=36_500), channel="token")
        await cairn.embedded()
    command = [
        postgres_programs() / "pg_dump",
        "--data-only",
        "--column-inserts",
        "--rows-per-insert=1000",
        "-n",
        "cairn",
        url,
    ]
    dump = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    path.write_text(
        "".join(line for line in dump.splitlines(True) if line.strip() and not line.startswith(("--", "\\")))
    )


@pytest.mark.parametrize(
    "path",
    [Path(RECORDING)] if RECORDING else sorted(Path(__file__).with_name("upgrades").glob("*.sql")),
    ids=lambda path: path.stem,
)
async def test_a_released_database_opens_whole(path, tmp_path, new_database, monkeypatch):
    if RECORDING:
        await record(path, tmp_path / "recording", new_database())
    dump, url = path.read_text(), new_database()
    its_own = set(re.findall(r"\('(\d{4}_\w+)', '[0-9a-f]{64}'", dump))
    released = [migration for migration in versions.known_migrations() if migration.name in its_own]
    with monkeypatch.context() as patch:
        patch.setattr(versions, "known_migrations", lambda: released)
        await migrate(url)
    with psycopg.connect(url) as sql:
        sql.execute("SET session_replication_role = replica; DELETE FROM cairn.migrations; DELETE FROM cairn.analyzer")
        sql.execute(dump)
        # As if the analyzer had changed since, so that the terms must be rebuilt too.
        sql.execute("UPDATE cairn.analyzer SET version = 0; DELETE FROM cairn.postings")

    async with running_instance(tmp_path / "data", url) as cairn:  # which also checks each migration's checksum
        agent = cairn.agent(TOKEN)
        assert (await agent.list(status="any", group_by="status"))["groups"] == {"active": 3, "superseded": 1}
        (rule,) = (await agent.search(query="retries", mode="text"))["results"]
        assert rule["id"] in dump
        assert (rule["revision"], rule["approved_by"], rule["pending_revision"]) == (1, "mai", 2)
        assert (rule["tags"], rule["flags"]) == (["http"], [{"kind": "reader", "count": 1}])
        assert (await agent.found("how often do we try again", mode="vector"))[0] == rule["id"]
        assert len(await agent.found("zurich", mode="text")) == len(await agent.found("缓存", mode="text")) == 1

        review = (await agent.get(id=rule["id"]))["review"]
        await (await Org(cairn, "acme").browser("mai")).approve(review)
        assert (await agent.read(rule))["body"] == "Retries stop after five attempts."
        assert (await agent.write("Written after the upgrade.", "acme/web"))["revision"] == 1
        sizes = "SELECT sum(bytes) FROM scope_sizes UNION ALL SELECT sum(revision_bytes(r)) FROM revisions r"
        counted, stored = await cairn.sql(sizes)
        assert counted == stored
