"""Random histories of secrets, played on the real system and on the reference model."""

import random

import pytest

from tests.memory.test_against_model import PATHS, SOAK, Game
from tests.support.clients import Refused
from tests.support.reference_model import Expected, require

MOVES = ["create", "edit", "ask", "decide"] * 3 + ["enable"] * 2 + ["retire", "supersede", "promote", "keep", "grant"]


def content(body):
    """Each revision has a name and a reference of its own."""
    number = body.split()[1]
    return {"kind": "secret", "title": f"KEY_{number}", "spec": {"reference": f"vault://kv/app#key{number}"}}


class WritingSecrets:
    def __init__(self, agent):
        self.agent = agent

    def create(self, **arguments):
        return self.agent.create(**arguments, **content(arguments["body"]))

    def update(self, **arguments):
        return self.agent.update(**arguments, **content(arguments["body"]))

    def __getattr__(self, name):
        return getattr(self.agent, name)


class SecretGame(Game):
    async def start(self):
        await super().start()
        self.agents, self.enabled = {user: WritingSecrets(agent) for user, agent in self.agents.items()}, set()

    async def enable(self, memory, user):
        page = await self.browsers[user].post(f"/memories/{memory.id}/enable", revision=memory.served)
        is_allowed = (memory.scope, memory.status) == (f"~{user}", "active")
        assert is_allowed or not page.is_success
        if is_allowed:
            self.enabled.add((memory, memory.served))

    async def step(self):
        move, memories = self.chance.choice(MOVES), self.model.memories
        if move == "enable" and memories:
            memory = self.chance.choice([memory for memory in memories if memory.scope[0] == "~"] or memories)
            await self.enable(memory, memory.scope[1:] if memory.scope[0] == "~" else "ann")
        elif move != "keep" or all(memory.status != "promoted" for memory in memories[-4:]):  # or a name is there twice
            await self.move(move)
        await self.check_requests()

    def expected(self, user, scope, name):
        require(self.model.role(user, scope), "invalid_destination")
        served = {m: content(m.bodies[m.served - 1]) for m in self.model.memories if m.status == "active"}
        named = [memory for memory in served if (memory.scope, served[memory]["title"]) == (scope, name)]
        require(named, "not_found")
        require(named[0].approved or (named[0], named[0].served) in self.enabled, "invalid_state")
        return served[named[0]]["spec"]

    async def compare_resolving(self, user, scope, name):
        try:
            expected = self.expected(user, scope, name)
        except Expected as refusal:
            expected = refusal.args[0]
        try:
            asked = {"scope": "personal" if scope[0] == "~" else scope, "names": [name]}
            found = (await self.agents[user].call("secret_resolve", **asked))["results"][0]["spec"]
        except Refused as refused:
            found = refused.fields["error"]
        assert found == expected
        return found if isinstance(found, str) else "resolved"


@pytest.mark.parametrize("seed", range(SOAK or 1))
async def test_a_name_resolves_where_the_model_says(org, memory_db, seed):
    game, outcomes = SecretGame(org, chance := random.Random(seed), memory_db), set()
    await game.start()
    for _ in range(30):
        await game.step()
        for memory in game.model.memories[-3:]:
            user = chance.choice(["ann", *game.agents])
            scope = chance.choice([memory.scope] * 3 + [org / chance.choice(PATHS)])
            name = content(chance.choice(memory.bodies))["title"]
            outcomes.add(await game.compare_resolving(user, f"~{user}" if scope[0] == "~" else scope, name))
    assert SOAK or outcomes == {"resolved", "invalid_destination", "not_found", "invalid_state"}
