"""Signing in, tokens, invitations and grants, in the portal."""

import asyncio
import json
import re
from html import unescape

import pytest

from cairn_core.proofs import token_proof
from cairn_identity.actions import credentials, principals
from tests.support.browsers import press, signed_in


def text_of(page):
    return " ".join(unescape(re.sub(r"<[^>]+>", "", page.text.partition("<main")[2])).split())


def secret_in(page):
    return re.search(r'class="secret">([^<]+)', page.text)[1]


@pytest.fixture
async def ada(org):
    await org.user("ada", "", "maintainer")
    return await org.browser("ada")


async def click_twice(cairn, page, name):
    """As in a double click, the server gets the form twice, and the browser sees only the second answer."""

    async def send_twice(route):
        cookies = {cookie["name"]: cookie["value"] for cookie in await page.context.cookies()}
        first = cairn.person().http
        first.cookies.update(cookies)
        sent = await first.post(route.request.url, content=route.request.post_data, headers=route.request.headers)
        statuses.append(sent.status_code)
        await route.continue_()

    statuses = []
    await page.route("**/*", send_twice, times=1)
    await press(page, name)
    assert statuses == [200]


async def audit_of(org, action):
    query = "SELECT scope, actor, via, target FROM audit WHERE split_part(scope, '/', 1) = %(org)s AND action = %(action)s ORDER BY id"
    return [tuple(row.values()) for row in await org.instance.sql(query, org=org.name, action=action)]


async def test_a_double_click_signs_in_once_and_the_page_names_the_user(cairn, org, chromium):
    await org.user("pat")
    link = await org.link("pat")
    async with await chromium.new_context(java_script_enabled=False) as browser:
        page = await browser.new_page()
        await page.goto(link)
        assert f"signs you in as pat, in {org.name}" in await page.inner_text("main")
        await click_twice(cairn, page, "Sign in")
        assert await page.get_by_role("button", name="Sign out").is_visible()
        await page.goto(link)
        assert re.search("already used.*signed in already", await page.inner_text("main"), re.DOTALL)
    assert await audit_of(org, "browser.issued") == [(org.name, "pat", "browser", "pat")]


async def test_a_spent_link_answers_only_the_same_form_and_only_at_once(cairn, org):
    await org.user("pat")
    link, form = await org.link("pat"), {"form_id": "a1"}
    people = [cairn.person() for _ in range(3)]
    await asyncio.gather(*(person.http.post(link, data=form) for person in people))
    assert len({person.cookie for person in people}) == 1
    for other in ({}, {"form_id": "b2"}):
        assert (await cairn.person().http.post(link, data=other)).status_code == 401
    await age_credentials(org, "created_at")
    assert (await cairn.person().http.post(link, data=form)).status_code == 401


async def age_credentials(org, column):
    await org.instance.sql(
        f"UPDATE credentials SET {column} = now() - interval '2 hours' WHERE principal_id IN "
        "(SELECT p.id FROM principals p JOIN scopes s ON s.id = p.org_id WHERE path = %(org)s)",
        org=org.name,
    )


async def test_a_double_click_makes_one_token_and_one_invitation(cairn, org, chromium):
    await org.user("ada", "", "maintainer")
    async with signed_in(chromium, org, "ada", javascript=False) as page:
        await page.goto("/tokens")
        await page.get_by_label("Name", exact=True).fill("editor")
        await click_twice(cairn, page, "Create the token")
        await cairn.agent(await page.inner_text(".secret")).brief()
        await age_credentials(org, "created_at")
        await page.reload()
        assert "made its token already" in await page.inner_text("main")
        held = await credentials.list_credentials(org.db, None, "ada", org.name)
        assert [row["client"] for row in held].count("editor") == 1

        await page.goto("/people")
        await page.get_by_label("Name", exact=True).fill("pat")
        await click_twice(cairn, page, "Invite")
        await cairn.person().sign_in(await page.inner_text(".secret"))


async def test_a_new_invitation_ends_the_old_and_is_only_for_someone_new(cairn, org, ada):
    lost = secret_in(await ada.post("/people", name="pat"))
    assert "Make a new invitation" in (await ada.get("/people/pat")).text
    link = secret_in(await ada.post("/people/pat/invite"))
    assert (await cairn.person().http.post(lost)).status_code == 401
    await cairn.person().sign_in(link)
    await org.user("has-token")
    await cairn.sql(  # as retention would, in time
        "DELETE FROM credentials c USING principals p, scopes s "
        "WHERE p.id = c.principal_id AND s.id = p.org_id AND path = %(org)s AND name <> 'ada'",
        org=org.name,
    )
    for name in ("pat", "has-token"):
        assert "Make a new invitation" not in (await ada.get(f"/people/{name}")).text
        refused = await ada.post(f"/people/{name}/invite")
        assert (refused.status_code, "only the operator" in refused.text) == (409, True)
    assert (await audit_of(org, "link.issued"))[1:] == [(org.name, "ada", "browser", "pat")] * 2


async def test_an_admin_who_has_never_signed_in_cannot_be_the_last(cairn, org, ada):
    link = secret_in(await ada.post("/people", name="bea"))
    await ada.post(f"/scopes/{org.name}/-/grant", name="bea", role="maintainer")
    for url, form in (
        (f"/scopes/{org.name}/-/revoke", {"member": "ada"}),
        (f"/scopes/{org.name}/-/grant", {"name": "ada", "role": "writer"}),
        ("/people/ada/disable", {"confirmation": "ada"}),
    ):
        assert "who can sign in" in (await ada.post(url, **form)).text
    await cairn.person().sign_in(link)
    await ada.post("/people/ada/disable", confirmation="ada")
    assert await audit_of(org, "user.disabled") == [(org.name, "ada", "browser", "ada")]


async def test_the_access_table_has_those_who_read_through_a_hidden_sub_scope(team, ada):
    await team.org.user("sam", "web/secret-plan")
    await team.org.user("oli", "data")
    table = text_of(await team.maintainer.get(f"/scopes/{team.scope}"))
    assert "sam reader A member of a sub-scope that you do not manage" in table
    assert "secret-plan" not in table
    assert "oli reader" not in table
    assert f"sam reader A writer of {team.scope}/secret-plan" in text_of(await ada.get(f"/scopes/{team.scope}"))


async def test_a_scope_is_deleted_only_by_someone_who_maintains_all_of_it(team):
    org, url = team.org, f"/scopes/{team.scope}/-/delete"
    sam = await org.user("sam", "web/api/v2")
    memory = await sam.write("A note.", org / "web/api/v2")
    await org.scope("web-old")
    await org.grant("mai", "web/api", "maintainer")
    refused = await team.maintainer.post(url, confirmation=team.scope)
    assert (refused.status_code, "sub-scopes that you do not maintain" in refused.text) == (403, True)
    await sam.read(memory)
    await org.grant("mai", "web/api", "maintainer", cascade=True)
    assert "Deleted" in (await team.maintainer.post(url, confirmation=team.scope)).text
    paths = [team.scope + below for below in ("", "/api", "/api/v2")]
    assert sorted(await audit_of(org, "scope.deleted")) == [(path, "mai", "browser", path) for path in paths]


async def test_the_role_form_keeps_a_cascade_and_the_tool_replaces_it(team):
    org, act = team.org, f"/scopes/{team.scope}/-/"
    await org.grant("mai", "web", "maintainer", cascade=True)
    coordinator = await org.token("mai", coordinator=True)

    async def held():
        (grant,) = (await coordinator.call("team_list", user="rui"))["teams"][0]["members"]
        return grant["role"], grant["cascade"]

    await team.maintainer.post(act + "grant", name="rui", role="reader", cascades="yes")
    await team.maintainer.post(act + "grant", name="rui", role="writer")
    assert await held() == ("writer", True)
    assert (await team.maintainer.post(act + "narrow", member="rui", drawn_from="reader")).status_code == 409
    await team.maintainer.post(act + "narrow", member="rui", drawn_from="writer")
    assert await held() == ("writer", False)
    await org.grant("rui", "web", "writer", cascade=True)
    await coordinator.call("team_add_member", scope=team.scope, user="rui", role="reader")
    assert await held() == ("reader", False)


async def test_a_grant_that_an_agents_tokens_do_not_get_says_so(team):
    org, url = team.org, f"/scopes/{team.scope}/-/grant"
    await principals.create_agent(org.db, None, await org.scope("data"), "etl")
    await org.token("etl")
    assert "no further than" not in (await team.maintainer.post(url, name="etl", role="reader")).text
    await org.user("dee", "data", "maintainer")
    await (await org.browser("dee")).post("/tokens", agent="etl", name="nightly")
    warning = f"those that dee made for etl do not get the role writer on {team.scope}."
    assert warning in text_of(await team.maintainer.post(url, name="etl", role="writer"))
    coordinator = await org.token("mai", coordinator=True)
    assert warning in (await coordinator.call("team_add_member", scope=team.scope, agent="etl"))["warning"]


async def test_tokens_show_their_last_use_and_their_end(cairn, org):
    used = await org.user("pat")
    for name in ("idle", "revoked", "expired"):
        await org.token("pat", client=name)
    ids = {row["client"]: row["id"] for row in await credentials.list_credentials(org.db, None, "pat", org.name)}
    pat = await org.browser("pat")
    await used.brief()
    await pat.post(f"/tokens/{ids['revoked']}/revoke")
    await cairn.sql(
        "UPDATE credentials SET expires_at = '2020-02-03 12:00Z' WHERE id = %(id)s::uuid", id=ids["expired"]
    )
    live, _, ended = text_of(await pat.get("/tokens")).partition("Revoked and expired")
    assert re.search("idle made just now no use recorded .* laptop made just now last used just now", live)
    assert re.search("expired expired 2020-02-03 .* revoked revoked 2", ended)

    await age_credentials(org, "last_used_at")
    await credentials.authenticate(org.db, token_proof(used.token))
    assert text_of(await pat.get("/tokens")).count("last used just now") == 1
    listed = json.loads((await cairn.admin("token", "list", org.name, "--all", "--json")).out)
    assert [row["state"] for row in listed] == ["live", "live", "revoked", "expired", "live"]


async def test_the_log_says_who_signed_out_and_keeps_an_agents_events_with_its_team(team):
    await team.maintainer.post(f"/scopes/{team.scope}/-/agents", agent="bot")
    await team.maintainer.post("/tokens", agent="bot", name="ci")
    await team.maintainer.post("/people/bot/disable", confirmation="bot")
    log = (await team.maintainer.get("/audit.csv", target="bot")).text
    for action in ("agent.created", "token.issued", "token.revoked", "agent.disabled"):
        assert f"{team.scope},mai,browser,,{action},bot" in log.replace('"', "")
    await team.maintainer.post("/sign-out")
    assert await audit_of(team.org, "browser.revoked") == [(team.org.name, "mai", "browser", "mai")]


async def test_a_form_sent_twice_succeeds_and_one_that_comes_second_says_who_was_first(team, ada):
    await team.org.grant("mai", "web", "maintainer", cascade=True)
    await principals.create_agent(team.org.db, None, team.scope, "old")
    await team.org.token("old")
    (token,) = await credentials.list_credentials(team.org.db, None, "old", team.org.name)
    act, api = f"/scopes/{team.scope}/-/", f"{team.scope}/api"
    for url, form, did in [
        ("/scopes", {"parent": team.scope, "name": "api"}, "created it"),
        (act + "agents", {"agent": "bot"}, "added it"),
        (act + "revoke", {"member": "rui"}, "revoked it"),
        (f"/tokens/{token['id']}/revoke", {"agent": "old"}, "revoked it"),
        ("/people/bot/disable", {"confirmation": "bot"}, "disabled them"),
        (f"/scopes/{api}/-/delete", {"confirmation": api}, "deleted it"),
    ]:
        for _ in range(2):
            page = await team.maintainer.post(url, form_id="a1", **form)
            assert (page.status_code, 'role="status"' in page.text) == (200, True), url
        assert f"Already done: mai {did}" in text_of(await ada.post(url, form_id="b2", **form)), url


async def test_a_description_does_not_overwrite_one_that_was_saved_meanwhile(team, ada):
    url = f"/scopes/{team.scope}"
    drawn_from = re.search(r'name="drawn_from" value="(\w+)"', (await ada.get(url)).text)[1]
    for _ in range(2):
        saved = await team.maintainer.post(f"{url}/-/describe", description="Theirs.", drawn_from=drawn_from)
        assert saved.status_code == 200
    refused = await ada.post(f"{url}/-/describe", description="Mine.", drawn_from=drawn_from)
    assert (refused.status_code, "Theirs." in refused.text, "Mine." in refused.text) == (409, True, True)
