"""Nobody but an admin gives what they do not hold, by a grant or by an agent's token."""

import json

import psycopg
import pytest

from cairn_core.errors import Forbidden
from cairn_core.proofs import cookie_proof
from cairn_identity.actions import credentials, grants, principals
from cairn_identity.policy import TokenTerms
from tests.support.browsers import press, signed_in
from tests.support.pages import forms_of, secret, words


async def roles_of(agent):
    return {scope["path"].partition("/")[2]: scope["role"] for scope in (await agent.brief())["scopes"]}


async def works(agent):
    return (await agent.post("tools/list")).status_code == 200


async def token_by(org, maker, agent="bot", **terms):
    proof = cookie_proof((await org.browser(maker)).cookie)
    return org.instance.agent(await credentials.create_token(org.db, proof, agent, TokenTerms(**terms)))


async def as_from_a_group(org, name, lasting="1 day"):
    await org.instance.sql(
        "UPDATE grants g SET origin = 'group leads', expires_at = now() + %(lasting)s::text::interval "
        "FROM principals p JOIN scopes o ON o.id = p.org_id "
        "WHERE p.id = g.principal_id AND (o.path, p.name) = (%(org)s, %(name)s)",
        org=org.name,
        name=name,
        lasting=lasting,
    )


async def test_a_maintainer_without_cascade_gives_none(cairn, team):
    org, mai, act = team.org, team.maintainer, f"/scopes/{team.scope}/-/"
    hidden = await (await org.user("sam", "web/plan")).write("The plan.", org / "web/plan")
    await principals.create_agent(org.db, None, team.scope, "bot")
    await org.grant("rui", "web", "reader", cascade=True)
    coordinator = await org.token("mai", coordinator=True)
    before = await coordinator.call("team_list")

    for name, role, cascades in [
        ("mai", "maintainer", "yes"),
        ("wren", "reader", "yes"),
        ("bot", "writer", "yes"),
        ("rui", "writer", ""),  # the form keeps their cascade
    ]:
        page = await mai.post(act + "grant", name=name, role=role, cascades=cascades)
        assert (page.status_code, "does not maintain the scopes below" in page.text) == (403, True), name
    for member in ({"user": "wren"}, {"agent": "bot"}):
        refusal = await coordinator.refusal("team_add_member", scope=team.scope, cascade=True, **member)
        assert refusal["needs"] == "cascade"
    with psycopg.connect((await cairn.logins())["identity"]) as sql, pytest.raises(psycopg.errors.CheckViolation):
        sql.execute("SELECT cairn.enter(%s)", [mai.proof])
        sql.execute("UPDATE grants SET cascades = true WHERE principal_id = (SELECT principal_id FROM caller())")
    assert await coordinator.call("team_list") == before
    assert (await team.maintainers_agent.refusal("memory_get", id=hidden["id"]))["error"] == "not_found"

    for form in ({"name": "rui", "role": "reader"}, {"name": "wren", "role": "maintainer"}):
        assert (await mai.post(act + "grant", **form)).status_code == 200
    await org.user("ada", "", "maintainer")
    await (await org.browser("ada")).post(act + "grant", name="mai", role="maintainer", cascades="yes")
    await coordinator.call("team_add_member", scope=team.scope, agent="bot", cascade=True)


async def test_a_role_from_a_group_cannot_be_made_to_outlast_it(team):
    org, url = team.org, f"/scopes/{team.scope}/-/grant"
    await principals.create_agent(org.db, None, team.scope, "bot")
    await as_from_a_group(org, "mai")
    assert "would outlast it" in (await team.maintainer.post(url, name="mai", role="reader")).text
    assert (await team.maintainer.post(url, name="bot", role="maintainer")).status_code == 200
    bot = await token_by(org, "mai", coordinator=True)
    await bot.call("team_add_member", scope=team.scope, user="rui")
    with pytest.raises(Forbidden):
        await grants.give_grant(org.db, team.maintainer.proof, team.scope, "mai", "maintainer", False)

    await as_from_a_group(org, "mai", lasting="-1 second")
    assert not await works(bot)


async def test_a_token_reaches_no_further_than_its_maker(cairn, team):
    org = team.org
    figures = await (await org.user("dee", "data")).write("Quarterly revenue figures.", org / "data")
    await principals.create_agent(org.db, None, team.scope, "bot")
    await org.grant("bot", "data", "writer")
    page = await team.maintainer.post("/tokens", agent="bot", name="ci")
    assert "holds roles that you do not" in page.text
    bot, operators = cairn.agent(secret(page)), await org.token("bot")

    assert await roles_of(operators) == {"": "reader", "web": "writer", "data": "writer"}
    assert await roles_of(bot) == {"": "reader", "web": "writer"}
    assert (await bot.refusal("memory_get", id=figures["id"]))["error"] == "not_found"
    assert (await bot.refusal("memory_list", scope=org / "data"))["error"] == "invalid_destination"
    assert ((await bot.list())["total"], (await bot.search(query="revenue figures"))["results"]) == (0, [])
    assert (await bot.write("It still writes at home.", ""))["scope"] == team.scope
    assert "those that mai made for bot" in (await cairn.admin("grant", org / "data", "bot", "writer")).err

    await org.grant("mai", "data", "reader")
    await bot.read(figures)
    assert (await bot.refusal("memory_create", body="More.", scope=org / "data"))["error"] == "forbidden"
    await org.revoke("mai", "data")
    assert "data" not in await roles_of(bot)

    await org.grant("bot", "", "maintainer", cascade=True)
    coordinator = await token_by(org, "mai", coordinator=True)
    assert await roles_of(coordinator) == {"": "reader", "web": "maintainer"}
    for scope, more in ((org / "data", {}), (org.name, {}), (team.scope, {"cascade": True})):
        await coordinator.refusal("team_add_member", scope=scope, user="wren", **more)

    assert "made by mai" in words(await team.maintainer.get("/tokens", agent="bot"))
    listed = json.loads((await cairn.admin("token", "list", org.name, "bot", "--json")).out)
    assert [row["maker"] for row in listed] == ["mai", "", "mai"]


async def test_an_admins_token_reads_only_what_the_admins_grants_do(team):
    org, note = team.org, await team.note("The team's own.")
    await org.user("ada", "", "maintainer")
    await principals.create_agent(org.db, None, team.scope, "bot")
    bot = await token_by(org, "ada")
    assert [(await bot.list(**within))["total"] for within in ({}, {"scope": org.name})] == [0, 0]
    await org.grant("ada", "", "maintainer", cascade=True)
    await bot.read(note)
    assert await roles_of(bot) == {"": "reader", "web": "writer"}


async def test_a_token_ends_for_good_when_its_maker_loses_the_team(cairn, org):
    await principals.create_agent(org.db, None, await org.scope("web/api"), "bot")
    operators = await org.token("bot")
    for name, path, losing in [
        ("revoked", "web/api", ["revoke", org / "web/api", "revoked"]),
        ("demoted", "web/api", ["grant", org / "web/api", "demoted", "writer"]),
        ("narrowed", "web", ["grant", org / "web", "narrowed", "maintainer"]),
        ("disabled", "web/api", ["user", "disable", org.name, "disabled"]),
    ]:
        await org.user(name, path, "maintainer", cascade=True)
        bot = await token_by(org, name, client=f"by {name}")
        assert await works(bot)
        ran = await cairn.admin(*losing)
        assert (ran.status, f"'by {name}' of bot" in ran.err, await works(bot)) == (0, True, False), ran.err
        if name != "disabled":
            await org.grant(name, path, "maintainer", cascade=True)
            assert not await works(bot)
    ended = await cairn.sql(
        "SELECT details ->> 'maker' AS maker FROM audit WHERE scope = %(team)s AND action = 'token.revoked' ORDER BY id",
        team=org / "web/api",
    )
    assert [row["maker"] for row in ended] == ["revoked", "demoted", "narrowed", "disabled"]

    await org.grant("narrowed", "web/api", "maintainer")
    bot = await token_by(org, "narrowed")
    assert "will end" not in (await cairn.admin("revoke", org / "web", "narrowed")).err
    assert await works(bot) and await works(operators)


async def test_the_portal_first_shows_which_tokens_will_end(team, chromium):
    org = team.org
    await org.user("ada", "", "maintainer")
    await principals.create_agent(org.db, None, team.scope, "bot")
    bot, ada = await token_by(org, "mai", client="deploy"), await org.browser("ada")
    assert "2 tokens will end deploy token of bot" in words(await ada.get("/people/mai"))
    demotion = await ada.post(f"/scopes/{team.scope}/-/grant", name="mai", role="writer")
    assert "1 token will end" in words(demotion)
    later = await token_by(org, "mai", client="later")
    action, fields = forms_of(demotion)["Change the role and end it"]
    assert "2 tokens will end" in words(await ada.post(action, **fields))

    async with signed_in(chromium, org, "ada", javascript=False) as page:
        await page.goto(f"/scopes/{team.scope}")
        assert "deploy" in await press(page, "Revoke mai")
        assert await works(bot)
        assert "Saved" in await press(page, "Revoke and end them")
    assert not await works(bot) and not await works(later)
