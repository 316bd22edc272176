"""32 clients at once: no deadlock, no lost update, no `internal`."""

import asyncio
import os
import random
from collections import Counter

import pytest

from cairn_identity.actions import scopes
from tests.support.clients import Refused

CLIENTS = 32
ROUNDS = 12 if os.environ.get("CAIRN_TEST_SOAK") else 4
# A deadlock would show as `unavailable`.
FAIR_REFUSALS = {"conflict", "invalid_state", "not_found", "forbidden", "invalid_destination"}


@pytest.mark.parametrize("upset", ["nothing", "revocation", "deletion"])
async def test_everything_against_everything(cairn, team, upset):
    org, agent = team.org, team.writer
    await org.grant("mai", "", "maintainer", cascade=True)
    ids = [(await team.approved(f"Rule {number}."))["id"] for number in range(6)]
    edits, done, upset_is_committed = {key: {} for key in ids}, Counter(), False

    async def move(chance, body):
        memory = await team.maintainers_agent.read({"id": chance.choice(ids)})
        key, latest = memory["id"], memory["latest_revision"]
        kind = chance.choice(["edit"] * 4 + ["promote", "retire", "flag", "supersede", "share"])
        is_too_late, reply = upset_is_committed, {}
        if kind == "edit":
            reply = await agent.update(id=key, expected_revision=latest, body=body)
            assert edits[key].setdefault(reply["memory"]["revision"], body) == body
        elif kind == "promote":
            reply = await agent.promote(id=key, revision=latest)
        elif kind == "retire":
            reply = await agent.retire(id=key, expected_revision=latest)
        elif kind == "supersede":
            reply = await agent.create(body=body, supersedes=key, supersedes_revision=latest)
        elif kind == "flag":
            await agent.flag(id=key, revision=latest, reason=body)
        else:
            await agent.promote(id=(await agent.write(body))["id"], revision=1, scope=team.scope)
        assert not is_too_late
        done[kind] += 1
        if review := reply.get("review"):
            page = await team.maintainer.decide(
                review, "approve" if kind == "edit" or chance.random() < 0.3 else "reject"
            )
            assert page.status_code in (200, 404, 409)

    async def client(number):
        nonlocal upset_is_committed
        chance = random.Random(number)
        for turn in range(ROUNDS):
            if (number, turn) == (0, ROUNDS // 2) and upset != "nothing":
                await (
                    org.revoke("wren", "web")
                    if upset == "revocation"
                    else scopes.delete_scope(cairn.db, None, team.scope)
                )
                upset_is_committed = True
            try:
                await move(chance, f"By {number} on turn {turn}.")
            except Refused as refused:
                assert refused.fields["error"] in FAIR_REFUSALS

    await asyncio.gather(*map(client, range(CLIENTS)))
    assert done["edit"] > 0
    for key in ids if upset != "deletion" else ():
        history = (await team.maintainers_agent.get(id=key, history=True))["history"]
        assert {row["revision"]: row["snippet"] for row in history[1:]} == edits[key]
    unreviewed = await cairn.sql(
        "SELECT FROM memories m WHERE scope = %(scope)s AND approved_revision IS NOT NULL AND NOT EXISTS ("
        "SELECT FROM reviews WHERE state = 'approved' AND (m.id, m.approved_revision) IN "
        "((CASE action WHEN 'approve' THEN memory_id END, revision), (successor_id, successor_revision)))",
        scope=team.scope,
    )
    assert unreviewed == []
