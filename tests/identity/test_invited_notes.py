"""What was written through an invitation, once its person gets in another way."""

from cairn_identity.actions import invitations
from tests.search.waiting import embedded
from tests.support.pages import secret, words

TRIGGER = {"on": "command", "pattern": "^make deploy", "examples": ["make deploy"]}
SCHEDULE = {"schedule": "DTSTART:20200101T000000Z\nRRULE:FREQ=DAILY"}
KEY = {"kind": "secret", "title": "BANK_KEY", "spec": {"reference": "keyring://bank/pat"}}


async def test_nothing_written_through_an_invitation_acts_until_its_person_confirms_it(cairn, org):
    await org.user("ada", "", "maintainer")
    link = secret(await (await org.browser("ada")).post("/people", name="pat"))
    await org.grant("pat", "web", "maintainer")
    invited = await cairn.person().sign_in(link)
    agent = cairn.agent(secret(await invited.post("/tokens", name="first")))
    rule = await agent.write("Ask before a release.", kind="convention", triggers=[TRIGGER])
    own = await agent.write("Database migrations run before the deploy.")
    shared = await agent.write("Database migrations run after the deploy.", org / "web")
    key = await agent.write("For the bank.", **KEY)
    chore = await agent.write("Tidy up.", kind="task", spec=SCHEDULE)
    team_chore = await agent.write("Report.", org / "web", kind="task", spec=SCHEDULE)
    await invited.approve(await agent.ask_review(team_chore))
    for memory in (key, chore):
        await invited.post(f"/memories/{memory['id']}/enable", revision=1)
    written = [rule, own, shared, key, chore, team_chore]
    await embedded(org)

    async def acting(agent):
        recalled = await agent.recall(task="when do database migrations run in a deploy", unasked=True)
        resolved = await agent.raw("secret_resolve", scope="personal", names=["BANK_KEY"])
        tasks = await cairn.sql("SELECT memory_id::text AS id FROM tasks t WHERE schedule_obstacle(t) = ''")
        found = [*(await agent.rules())["results"], *recalled["passages"], *tasks]
        ids = {row["id"] for row in found} | (set() if resolved.get("isError") else {key["id"]})
        return [memory for memory in written if memory["id"] in ids]

    assert await acting(agent) == written
    pat = await org.browser("pat")
    agent = cairn.agent(secret(await pat.post("/tokens", name="own")))
    await agent.update(id=rule["id"], expected_revision=1, tags=["edited"])
    await agent.write("Written after that.")
    assert await acting(agent) == []
    assert own["id"] in await agent.found("database migrations")
    assert "Confirm these 6 notes as mine" in (page := words(await pat.get("/connections"))) and "Tidy up" in page

    await pat.post(f"/connections/{own['id']}/settle", decision="end")
    assert (await agent.read(own))["status"] == "retired"
    await (await org.browser("ada")).post("/connections/notes", shown=rule["id"])
    assert await acting(agent) == []
    await pat.post("/connections/notes", shown=" ".join(memory["id"] for memory in (rule, shared, chore, team_chore)))
    assert await acting(agent) == [rule, shared, team_chore]
    for memory in (key, chore):
        await pat.post(f"/memories/{memory['id']}/enable", revision=1)
    assert await acting(agent) == [rule, shared, key, chore, team_chore]
    assert [item["kind"] for item in await invitations.list_suspended(org.db, pat.proof)] == ["browser", "token"]
