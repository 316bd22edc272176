"""Records a database as this release writes it, for test_upgrade.py. Each release that changes the tables runs it once:

.venv/bin/python -m tests.system.upgrades.record tests/system/upgrades/v3.sql
"""

import asyncio
import subprocess
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from cairn_core.data_folder import DataFolder
from cairn_core.proofs import token_proof
from cairn_identity import store
from cairn_server.local.postgres import owned_postgres
from cairn_server.local.programs import postgres_programs
from tests.support.clients import eventually
from tests.support.instance import new_team, run_cairn, running_instance
from tests.support.oauth import OAuthClient
from tests.support.outside.receivers import endpoint
from tests.support.passkeys import add_key, browser_by_name
from tests.support.workplace import write_files

TOKEN = "recorded"
DECISION = """# 1. Queue jobs in Redis

## Status

Accepted

## Decision

Jobs wait in Redis, which the workers poll.

## Consequences

A lost server drops the jobs of its last second.
"""


async def write_as_version_1(team):
    rule = await team.approved("Retries stop after three attempts.", tags=["http"], source="https://example.com/1")
    await team.writer.update(id=rule["id"], expected_revision=1, body="Retries stop after five attempts.")
    await team.reader.flag(id=rule["id"], revision=1, reason="The code says four.")
    old = await team.note("Builds run on Jenkins.")
    await team.writer.create(body="Builds run on Actions.", supersedes=old["id"], supersedes_revision=1)
    await team.writer.write("Zürich 缓存 is personal.")


async def write_as_version_2(cairn, team, repository):
    """In an organization of its own, so that the first one is alike in every recording."""
    pinned = await team.approved(
        "Money is counted in cents.", title="Cents", kind="convention", anchors=["billing/**"], review_by="2999-01-01"
    )
    for path, fields in {
        f"/memories/{pinned['id']}/pin": {"revision": 1, "pinned": "yes"},
        "/dashboard/views": {"kept_in": team.scope, "title": "All about money", "query": "money", "pinned": "yes"},
        "/inbox/questions": {"of_scope": team.scope, "decision": "keep"},
    }.items():
        (await team.maintainer.post(path, **fields)).raise_for_status()
    await team.writer.confirm(id=pinned["id"], revision=1)
    await team.note("Never deploy on a Friday.")
    await team.note("Deploying on a Friday is fine.", request_review=True)
    await team.reader.search(query="Who feeds the office's axolotl?", scope=team.scope)
    await team.reader.read(pinned)

    write_files(repository, {"docs/adr/0001-queue-jobs.md": DECISION, "worker/queue.py": "POLL_S = 1\n"})
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Poll the queue each second"]):
        await asyncio.to_thread(subprocess.run, [*git, *command], check=True)
    access = {"url": cairn.mcp_url, "token": team.writer.token, "scope": team.scope}
    ran = await run_cairn("import", "docs/adr", cwd=repository, **access)
    assert ran.status == 0, ran.err

    await (await OAuthClient.registered(cairn)).connect(team.maintainer)
    await add_key(await browser_by_name(team.org, "mai"))
    await eventually(lambda: cairn.sql("SELECT FROM links"), 300)  # the comparer has met the two Fridays


async def record(url, folder):
    settings = {"comparer": None, "webhook_networks": "127.0.0.1/32"}
    async with running_instance(folder / "data", url, **settings) as cairn, endpoint() as hook:
        await write_as_version_1(await new_team(await cairn.org("acme")))
        team = await new_team(await cairn.org("globex"))
        for command in (["webhook", "add", team.scope, hook.url], ["retention", "--audit", "36500d"]):
            ran = await cairn.admin(*command)
            assert ran.status == 0, ran.err
        await write_as_version_2(cairn, team, folder / "repository")
        await hook.until(lambda hook: hook.accepted)
        async with cairn.db.transaction(None) as tx:
            for org, token in (("acme", TOKEN), ("globex", f"{TOKEN}-globex")):
                wren = await store.get_principal(tx, org, "wren")
                await store.issue_credential(tx, wren.id, token_proof(token), timedelta(days=36_500), channel="token")
        await cairn.embedded()


def main(path):
    with tempfile.TemporaryDirectory() as temporary, owned_postgres(DataFolder(Path(temporary, "server"))) as url:
        asyncio.run(record(url, Path(temporary)))
        options = ["--data-only", "--column-inserts", "--rows-per-insert=1000", "--schema=cairn"]
        dump = subprocess.check_output([postgres_programs() / "pg_dump", *options, url], text=True)
    # Blank lines stay, since they may be inside a text.
    path.write_text("".join(line for line in dump.splitlines(True) if not line.startswith(("--", "\\"))).strip() + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
