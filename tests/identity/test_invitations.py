"""What is made through an invitation, once its person gets in another way."""

import re

import pytest

from cairn_core.errors import NotFound
from cairn_identity.actions import credentials, invitations, principals
from tests.support.oauth import OAuthClient
from tests.support.pages import secret, words
from tests.support.passkeys import add_key


@pytest.fixture
async def link(org):
    """Of an invitation for pat, who maintains web."""
    await org.user("ada", "", "maintainer")
    link = secret(await (await org.browser("ada")).post("/people", name="pat"))
    await org.grant("pat", "web", "maintainer")
    return link


async def works(agent):
    return (await agent.post("tools/list")).status_code == 200


async def signed_in_with(cairn, key):
    person = cairn.person()
    page = await key.touch(person, await person.http.post("/sign-in/passkey/start"))
    if token := re.search(r'name="csrf_token" value="(\w+)"', page.text):
        person.csrf_token = token[1]
    return person


async def test_nothing_from_the_invitation_works_until_its_person_confirms_it(cairn, org, link):
    await principals.create_agent(org.db, None, org / "web", "bot")
    invited, client = await cairn.person().sign_in(link), await OAuthClient.registered(cairn)
    key, _ = await add_key(invited)
    by_passkey = await signed_in_with(cairn, key)
    token = cairn.agent(secret(await by_passkey.post("/tokens", name="kept")))
    agents_token = cairn.agent(secret(await invited.post("/tokens", name="ci", agent="bot")))
    tokens = (await client.refresh(await client.connect(invited))).json()

    async def working():
        return {
            "sign-in": (await invited.get("/connections")).is_success,
            "later sign-in": (await by_passkey.get("/connections")).is_success,
            "token": await works(token),
            "agent's token": await works(agents_token),
            "connection": await client.works(tokens),
        }

    assert all((await working()).values())
    own_link = await org.link("pat")
    assert await works(token)
    pat = await cairn.person().sign_in(own_link)
    assert not any((await working()).values())
    assert (await client.refresh(tokens)).json()["error"] == "invalid_grant"
    assert not (await signed_in_with(cairn, key)).csrf_token
    assert "is suspended: 6 items" in words(await pat.get("/tokens"))
    own_token = cairn.agent(secret(await pat.post("/tokens", name="own")))
    await pat.approve(await own_token.ask_review(await own_token.write("No passkey is asked for.", org / "web")))

    waiting = await invitations.list_suspended(org.db, pat.proof)
    assert [item["kind"] for item in waiting] == ["browser", "passkey", "browser", "token", "token", "oauth"]
    with pytest.raises(NotFound):
        await invitations.settle_suspended(org.db, (await org.browser("ada")).proof, waiting[3]["id"], True)
    for item in waiting:
        decision = "end" if item["kind"] == "browser" else "mine"
        for _ in range(2):
            assert (await pat.post(f"/connections/{item['id']}/settle", decision=decision)).status_code == 200
    assert [name for name, is_working in (await working()).items() if not is_working] == ["sign-in", "later sign-in"]
    assert await client.works((await client.refresh(tokens)).json())
    assert "suspended" not in words(await (await signed_in_with(cairn, key)).get("/tokens"))
    logged = await cairn.sql(
        "SELECT action, count(*) FROM audit WHERE scope = %(org)s AND starts_with(action, 'invitation.') GROUP BY 1",
        org=org.name,
    )
    assert dict(map(dict.values, logged)) == {
        "invitation.ended": 1,
        "invitation.confirmed": 4,
        "invitation.disowned": 2,
    }


async def test_the_operators_token_is_another_way_in(cairn, org, link):
    invited = await cairn.person().sign_in(link)
    await add_key(invited)
    token = cairn.agent(secret(await invited.post("/tokens", name="kept")))
    _, own = await credentials.list_credentials(org.db, invited.proof)
    assert (await invited.post(f"/connections/{own['id']}/settle", decision="mine")).status_code == 404
    assert "(3 in all) is suspended" in (await cairn.admin("token", "create", org.name, "pat")).err
    assert not await works(token)

    pat = await org.browser("pat")
    (planted,) = [item for item in await invitations.list_suspended(org.db, pat.proof) if item["kind"] == "passkey"]
    assert "Revoked" in (await pat.post(f"/connections/{planted['id']}/settle", decision="end")).text
    assert "The passkey is added" in (await add_key(pat))[1].text


async def test_an_unused_invitation_ends_when_its_person_gets_in_another_way(cairn, org, link):
    assert (await cairn.person().get(link)).status_code == 200
    await org.browser("pat")
    assert (await cairn.person().http.post(link)).status_code == 401
