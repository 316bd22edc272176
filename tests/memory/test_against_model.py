"""Random histories, played on the real system and on a reference model. `make soak` plays many more."""

import asyncio
import itertools
import os
from uuid import UUID

from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from cairn_memory.notes.actions import writes
from cairn_memory.reviews import actions as review_actions
from tests.support.clients import Refused
from tests.support.reference_model import ROLES, Expected, Model

SOAK = int(os.environ.get("CAIRN_TEST_SOAK", "0"))
STEPS = 50
PATHS = ["a/x", "a", "", "b"]
FIRST_GRANTS = {"ann": ("", "maintainer", True), "bo": ("a/x", "writer", False), "cy": ("a", "maintainer", False)}
MOVES = ["create"] * 2 + [
    "edit",
    "ask",
    "ask",
    "decide",
    "decide",
    "decide",
    "decide",
    "retire",
    "supersede",
    "promote",
    "grant",
    "edit",
    "ask_restore",
    "keep",
    "keep",
    "pester",
    "confirm",
    "report",
]
BY_PEOPLE = ("decide", "keep", "grant")
OPEN_REVIEWS = """
SELECT v.id::text, memory_id::text, action, revision, successor_id::text FROM reviews v JOIN scopes s ON s.id = v.scope_id
WHERE state = 'open' AND starts_with(s.path || '/', %(org)s || '/')"""
UNTOLD_ENDINGS = """
SELECT v.id FROM reviews v JOIN scopes s ON s.id = v.scope_id
WHERE starts_with(s.path || '/', %(org)s || '/') AND state = 'void' AND reason = '' AND NOT EXISTS (
  SELECT FROM reviews next WHERE next.id = v.moved_to AND v.requested_by ->> 'name' = ANY (next.askers || (next.requested_by ->> 'name'))
)"""


class Game:
    def __init__(self, org, chance, memory_db):
        self.memory_db = memory_db
        self.org, self.chance, self.model, self.agents, self.browsers = org, chance, Model(), {}, {}
        self.bodies = (f"Marmot {number}" for number in itertools.count())

    async def start(self):
        for path in PATHS:
            await self.org.scope(path)
        for user, (path, role, cascades) in FIRST_GRANTS.items():
            self.agents[user] = await self.org.user(user, path, role, cascades)
            self.browsers[user] = await self.org.browser(user)
            self.model.grants[user, self.org / path] = (role, cascades)

    async def both(self, on_model, on_cairn):
        try:
            review, expected = on_model(), None
        except Expected as error:
            review, expected = None, error.args[0]
        try:
            reply, refusal = await on_cairn, None
        except Refused as refused:
            reply, refusal = {}, refused.fields["error"]
        assert refusal == expected
        if review:
            assert (reply["review"]["action"], reply["review"]["revision"]) == (review.action, review.revision)
            assert review.url in ("", reply["review"]["url"])
            review.url = reply["review"]["url"]
        if self.model.memories and not self.model.memories[-1].id:
            self.model.memories[-1].id = reply["memory"]["id"]

    async def decide(self, user):
        waiting = [review for review in self.model.reviews if review.state == "open"]
        review = self.chance.choice(
            waiting if waiting and self.chance.random() < 0.85 else [r for r in self.model.reviews if r.url]
        )
        decision, state = self.chance.choice([("approve", "approved")] * 3 + [("reject", "rejected")])
        try:
            self.model.decide(user, review, state)
            expected = 200
        except Expected as error:
            expected = error.args[0]
        page = await self.browsers[user].decide({"url": review.url, "revision": review.revision}, decision)
        assert page.status_code == expected
        if not self.model.memories[-1].id:
            (row,) = await self.org.instance.sql(
                "SELECT promoted_to::text FROM memories WHERE id = %(id)s", id=review.memory.id
            )
            self.model.memories[-1].id = row["promoted_to"]

    async def regrant(self):
        user, path = self.chance.choice(["bo", "cy"]), self.chance.choice(PATHS)
        role, cascades = self.chance.choice(ROLES), self.chance.random() < 0.5
        if role:
            await self.org.grant(user, path, role, cascades)
            self.model.grants[user, self.org / path] = (role, cascades)
        elif self.model.grants.pop((user, self.org / path), None):
            await self.org.revoke(user, path)

    async def keep(self, memory):
        asked = (self.memory_db, self.browsers["ann"].proof, UUID(memory.id))
        if memory.scope.startswith("~"):
            return
        if memory.status != "active":
            self.model.keep(memory, "restore")
            await review_actions.restore_memory(*asked, memory.latest)
        elif memory.approved and self.chance.random() < 0.6:
            await review_actions.withdraw_approval(*asked, memory.approved)
            self.model.keep(memory, "withdraw")
        else:
            self.model.keep(memory, "retire")
            await writes.retire_memory(*asked, memory.latest, "", False, None)

    async def pester(self, memory, body):
        """All that a token can hang on a memory without a review."""
        if memory.status == "active" and not memory.scope.startswith("~"):
            agent = self.agents["ann"]
            await agent.flag(id=memory.id, revision=memory.served, reason=body)
            await self.both(
                lambda: self.model.create("ann", memory.scope, body), agent.create(body=body, scope=memory.scope)
            )
            scratch = self.model.memories[-1]
            await agent.retire(id=scratch.id, expected_revision=1, superseded_by=memory.id)
            scratch.status, scratch.superseded_by = "superseded", memory

    async def approved_texts(self):
        """In replies so small that every character counts."""
        agent = self.agents["ann"]
        replies = await asyncio.gather(
            agent.brief(max_chars=2600), agent.search(query="marmot", mode="text", min_trust="approved", limit=50)
        )
        return [{(hit["id"], hit["revision"]) for hit in reply["results"]} for reply in replies]

    async def check_requests(self):
        """The first two rules hold of the product alone, whatever the model says."""
        sql, org = self.org.instance.sql, self.org.name
        opened = await sql(OPEN_REVIEWS, org=org)
        for row in (await self.agents["ann"].list(limit=200))["results"]:
            if pending := row.get("pending_revision"):
                assert any(
                    (v["memory_id"], v["action"], v["revision"]) == (row["id"], "approve", pending) for v in opened
                )
            assert bool(row.get("proposed")) == any(v["successor_id"] == row["id"] for v in opened)
        assert await sql(UNTOLD_ENDINGS, org=org) == []

        expected = {
            (r.memory.id, r.action, r.revision, r.successor and r.successor.id): r
            for r in self.model.reviews
            if r.state == "open"
        }
        found = {(v["memory_id"], v["action"], v["revision"], v["successor_id"]): v["id"] for v in opened}
        assert found.keys() == expected.keys()
        for key, review in expected.items():
            review.url = f"{self.org.instance.portal_url}/reviews/{found[key]}"

    async def step(self):
        move = self.chance.choice(MOVES)
        before = None if move in BY_PEOPLE else await self.approved_texts()
        await self.move(move)
        assert before is None or await self.approved_texts() == before, (
            "a token changed which approved texts are served"
        )
        await self.check_requests()

    async def move(self, move):
        model, body = self.model, next(self.bodies)
        user = self.chance.choice(["ann", "ann", "ann", "bo", "cy"])
        agent = self.agents[user]
        if move == "grant":
            return await self.regrant()
        if move == "decide" and model.reviews:
            return await self.decide(user)
        if move == "create" or not model.memories:
            scope = self.chance.choice([self.org / path for path in PATHS[:2] + PATHS] + [f"~{user}"])
            call = agent.create(body=body, scope="" if scope.startswith("~") else scope)
            return await self.both(lambda: model.create(user, scope, body), call)
        memory = self.chance.choice(model.memories[-4:])
        revision = memory.latest + (self.chance.random() < 0.1)
        if move == "keep":
            return await self.keep(memory)
        if move == "confirm":
            return await self.both(
                lambda: model.confirm(user, memory), agent.confirm(id=memory.id, revision=memory.served)
            )
        if move == "report":
            other = self.chance.choice(model.memories)
            call = agent.flag(id=memory.id, revision=memory.served, reason=body, contradicts=other.id)
            return await self.both(lambda: model.report(user, memory, other), call)
        if move == "pester":
            return await self.pester(memory, body)
        if move == "ask_restore":
            call = agent.restore(id=memory.id, expected_revision=revision)
            return await self.both(lambda: model.ask_restore(user, memory, revision), call)
        if move == "edit":
            call = agent.update(id=memory.id, expected_revision=revision, body=body)
            return await self.both(lambda: model.edit(user, memory, revision, body), call)
        if move == "retire":
            return await self.both(
                lambda: model.retire(user, memory, revision), agent.retire(id=memory.id, expected_revision=revision)
            )
        if move == "supersede":
            call = agent.create(body=body, supersedes=memory.id, supersedes_revision=revision)
            return await self.both(lambda: model.supersede(user, memory, revision, body), call)
        if move == "promote":
            return await self.both(
                lambda: model.promote(user, memory),
                agent.promote(id=memory.id, revision=memory.approved or memory.latest),
            )
        return await self.both(
            lambda: model.ask(user, memory, revision), agent.approve(id=memory.id, revision=revision)
        )

    async def compare(self, user, memory, revision):
        def shown(row):
            return row["revision"], row.get("body") or row["snippet"], row["trust"], row["status"]

        agent, visible = self.agents[user], {m.id: m.shown(m.served) for m in self.model.visible(user)}
        active = {key: row for key, row in visible.items() if row[3] == "active"}
        by_id = {memory.id: memory for memory in self.model.memories}
        for reply, expected in (
            (await agent.list(status="any", limit=200), visible),
            (await agent.search(query="marmot", mode="text", limit=50), active),
            (await agent.brief(max_chars=30_000), {key: row for key, row in active.items() if row[2] == "approved"}),
        ):
            assert {row["id"]: shown(row) for row in reply["results"]} == expected
            for row in reply["results"]:
                signals = len(row.get("conflicts_with", [])), row.get("confirmed", 0)
                assert signals == self.model.signals(user, by_id[row["id"]])
        if memory and memory.id in visible:
            assert shown(await agent.read({"id": memory.id}, revision=revision)) == memory.shown(revision)
            links = (await agent.get(id=memory.id))["links"]
            assert {link["id"] for link in links} == {other.id for other in self.model.linked(user, memory)}
        elif memory:
            assert (await agent.refusal("memory_get", id=memory.id))["error"] == "not_found"


@settings(
    max_examples=SOAK or 1,
    derandomize=not SOAK,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # a history takes seconds, so shrinking would take hours; the seed replays it
    suppress_health_check=list(HealthCheck),
)
@given(chance=st.randoms(use_true_random=True))
async def test_every_principal_sees_what_the_model_says(cairn, memory_db, chance):
    game = Game(await cairn.org(), chance, memory_db)
    await game.start()
    for _ in range(STEPS):
        await game.step()
        memory = chance.choice(game.model.memories) if game.model.memories else None
        revision = memory and chance.randint(1, memory.latest)
        await asyncio.gather(*(game.compare(user, memory, revision) for user in game.agents))
