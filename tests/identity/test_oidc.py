"""Signing in through a provider."""

import asyncio
import json
import re
from contextlib import suppress
from datetime import timedelta

import httpx2
import mcp
import pytest
from mcp.client.oauth import BrowserAuth
from pydantic import SecretStr

from cairn_core.errors import SetupError, Unavailable
from cairn_core.proofs import repeatable_secret
from cairn_db.database import open_database
from cairn_db.operator.recovery import after_restore
from cairn_identity import store
from cairn_identity.actions import principals
from cairn_identity.oidc import policy
from cairn_identity.oidc.provider import Provider
from cairn_identity.oidc.rechecks import Rechecker
from cairn_identity.settings import OidcSettings, Settings
from cairn_portal.forms import Fields
from cairn_server.process import load_settings
from tests.support.browsers import press
from tests.support.clients import eventually
from tests.support.instance import running_instance
from tests.support.oauth import OAuthClient
from tests.support.outside.oidc_provider import CLIENT, running_provider
from tests.support.outside.receivers import mailbox
from tests.support.pages import secret, words
from tests.support.passkeys import add_key, browser_by_name

GROUP_GRANTS = {
    "web": [{"scope": "acme/web", "role": "writer"}, {"scope": "acme/not-yet", "role": "reader"}],
    "leads": [{"scope": "acme/web", "role": "maintainer", "cascade": True}],
    "admins": [{"scope": "acme", "role": "maintainer"}],
}


@pytest.fixture(scope="module")
async def provider(tmp_path_factory):
    async with running_provider(tmp_path_factory.mktemp("provider")) as running:
        yield running


@pytest.fixture(scope="module")
async def box():
    async with mailbox() as box:
        yield box


@pytest.fixture(scope="module")
async def acme(tmp_path_factory, migrated_database, provider, box):
    folder = tmp_path_factory.mktemp("oidc")
    async with running_instance(
        folder / "data",
        migrated_database(),
        **CLIENT,
        embedder="none",
        smtp_url=box.url,
        sweep_s=0.5,
        oidc_recheck_every="1d",  # a test asks by itself, so that it knows when
        oidc_issuer=provider.issuer,
        oidc_org="acme",
        oidc_name="Acme ID",
        oidc_join_domains="acme.example, Other.Example",
        oidc_required_groups="staff",
        oidc_group_grants=json.dumps(GROUP_GRANTS),
    ) as instance:
        provider.set(redirect=f"{instance.portal_url}/oidc/callback")
        org = await instance.org("acme")
        await org.scope("web")
        yield org
    log = (folder / "up.log").read_text()
    assert "Traceback" not in log, log


@pytest.fixture
def sign_in(acme, provider):
    """Returns a new browser, with the last page that it saw as `page`."""

    async def through_provider(subject, groups=(), **claims):
        usual = {"email": f"{subject}@acme.example", "email_verified": True, "groups": ["staff", *groups]}
        provider.account(subject, **usual | claims)
        person = acme.instance.person()
        form = await person.get("/oidc/start", page="/connections")
        person.page = await person.http.post(form.url, data={"account": subject})
        if token := re.search(r'name="csrf_token" value="(\w+)"', person.page.text):
            person.csrf_token = token[1]
        return person

    return through_provider


@pytest.fixture(scope="module")
async def recheck(acme, provider):
    """Asks the provider about one user, as the identity service does, under its role."""
    settings = Settings(
        **CLIENT,
        database_url=(await acme.instance.logins())["identity"],
        oidc_issuer=provider.issuer,
        oidc_org="acme",
        oidc_required_groups="staff",
        oidc_group_grants=GROUP_GRANTS,
    )
    async with open_database(settings, "identity") as db:

        async def ask(name, days_later=0, **changed):
            await acme.instance.sql(
                "UPDATE provider_accounts SET asked_at = now() - interval '1 hour', heard_at = heard_at - %(time)s "
                "WHERE subject = %(name)s",
                name=name,
                time=timedelta(days=days_later),
            )
            now = settings.model_copy(update=changed)
            with suppress(Unavailable):
                await Rechecker(db, now, Provider(now)).round()

        yield ask


async def works(agent):
    return (await agent.post("tools/list")).status_code == 200


def name_of(person):
    assert (person.page.status_code, person.page.url.path) == (200, "/connections"), person.page.text
    return re.search(r"<strong>([^<]+)</strong> <span class=\"muted\">acme", person.page.text)[1]


def refusal_of(person):
    assert person.cookie_name not in person.http.cookies
    return person.page.status_code


async def roles_of(agent):
    return {scope["path"]: scope["role"] for scope in (await agent.brief())["scopes"] if scope["path"] != "personal"}


async def test_the_official_client_connects_refreshes_and_revokes_in_a_browser(acme, provider, chromium):
    cairn, visits = acme.instance, []
    provider.account("dana", email="dana@acme.example", email_verified=True, groups=["staff", "web"])

    async with await chromium.new_context(java_script_enabled=False) as browser:
        page = await browser.new_page()

        async def sign_in_and_allow(url):
            await page.goto(url)
            await page.get_by_role("link", name="Sign in with Acme ID").click()
            await page.get_by_label("Account").fill("dana")
            await page.get_by_role("button", name="Continue").click()
            await page.get_by_role("heading", name="Let Test editor use Cairn as you?").wait_for()
            assert "127.0.0.1, a program on this computer" in await page.inner_text("main")
            await page.get_by_role("button", name="Allow").click()

        async def open_url(url):
            visits.append(asyncio.create_task(sign_in_and_allow(url)))

        auth = BrowserAuth(
            "Test editor", open_url=open_url, http_client_factory=lambda: httpx2.AsyncClient(trust_env=False)
        )
        stored = auth.for_server(cairn.mcp_url)
        async with asyncio.timeout(120), mcp.Client(cairn.mcp_url, auth=auth) as client:
            made = await client.call_tool("memory_create", {"body": "We deploy on Tuesdays.", "scope": "acme/web"})
            assert made.structured_content["memory"]["author"] == {
                "name": "dana",
                "via": "token",
                "client": "Test editor",
            }
            first = await stored.get_tokens()
            await cairn.sql("UPDATE credentials SET expires_at = now() WHERE client = 'Test editor'")
            assert (await client.call_tool("memory_search", {"query": "deploy"})).structured_content["results"]
        (visit,) = visits
        await visit
        second = await stored.get_tokens()
        assert second.refresh_token != first.refresh_token

        await page.goto(f"{cairn.portal_url}/connections")
        assert "Test editor" in await page.inner_text("main")
        assert (await cairn.agent(second.access_token).post("tools/list")).status_code == 200
        assert await stored.delete_tokens(revoke=True)
        assert (await cairn.agent(second.access_token).post("tools/list")).status_code == 401
        await page.reload()
        assert "Test editor" not in await page.inner_text("main")


@pytest.mark.parametrize(
    "forgery",
    [
        {"claims": {"iss": "https://other.example"}},
        {"claims": {"aud": "another-client"}},
        {"claims": {"nonce": "another"}},
        {"claims": {"nonce": None}},
        {"claims": {"exp": 1}},
        {"claims": {"sub": "not-whom-userinfo-names"}},
        {"otherKey": True},
        {"header": {"kid": "unknown"}},
        {"header": {"alg": "none"}},
        {"header": {"alg": "HS256"}},
    ],
    ids=json.dumps,
)
async def test_a_wrong_id_token_is_refused(provider, sign_in, forgery):
    with provider.changed(forgery=forgery):
        assert refusal_of(await sign_in("eve")) == 401


async def test_a_token_signed_again_unchanged_or_with_a_new_key_is_accepted(provider, sign_in):
    with provider.changed(forgery={"claims": {}}):
        assert name_of(await sign_in("kim")) == "kim"
    provider.set(kid="second")
    assert name_of(await sign_in("kim")) == "kim"


async def test_an_answer_counts_only_in_the_browser_that_asked(acme, provider, sign_in):
    provider.account("lee", email="lee@acme.example", email_verified=True, groups=["staff"])
    asker, other = acme.instance.person(), acme.instance.person()
    step = await asker.http.post((await asker.get("/oidc/start")).url, data={"account": "lee"}, follow_redirects=False)
    callback = (await asker.http.send(step.next_request, follow_redirects=False)).headers["Location"]
    assert (await other.get(callback)).status_code == 401
    await other.get("/oidc/start")
    assert (await other.get(callback)).status_code == 401
    assert (await asker.get(callback.replace("iss=http", "iss=https"))).status_code == 401
    attempt = asker.http.cookies[f"{asker.cookie_name}-attempt"]
    assert (await asker.get(callback)).status_code == 200
    assert (
        await other.http.get(
            callback, headers={"Cookie": f"{other.cookie_name}-attempt={attempt}"}, follow_redirects=False
        )
    ).status_code == 401
    denied = await sign_in("")
    assert refusal_of(denied) == 401 and "access_denied" in denied.page.text


async def test_only_a_verified_address_claims_an_account_and_only_once(acme, sign_in):
    await principals.create_user(acme.db, "acme", "samuel", "sam@acme.example")
    token = await acme.token("samuel")
    for unverified in (False, "false", None):
        assert refusal_of(await sign_in("pretender", email="sam@acme.example", email_verified=unverified)) == 403
    assert name_of(await sign_in("s1", email="Sam@Acme.example")) == "samuel"
    assert name_of(await sign_in("s1", email="renamed@elsewhere.example", email_verified=False)) == "samuel"
    assert name_of(await sign_in("s2", email="sam@acme.example")) == "sam"
    assert re.fullmatch(r"samuel-\w{8}", name_of(await sign_in("s3", email="samuel@other.example")))
    assert (await token.list())["total"] == 0

    await principals.disable_principal(acme.db, None, "sam", "acme")
    assert refusal_of(await sign_in("s2", email="sam@acme.example")) == 403
    for outsider in ("x@elsewhere.example", "x@sub.acme.example", "x@acme.example.org"):
        assert refusal_of(await sign_in("outsider", email=outsider)) == 403


async def test_an_invitation_goes_by_mail_alone_and_the_provider_is_another_way_in(acme, sign_in, box):
    cairn, admin = acme.instance, await sign_in("ada", ["admins"])
    assert "email is required" in words(await admin.post("/people", name="guest"))
    form = {"name": "guest", "email": "guest@elsewhere.example", "form_id": "a1"}
    for _ in range(2):
        page = await admin.post("/people", **form)
        assert (page.status_code, "/sign-in/" in page.text) == (200, False)
    key = Fields(form).sending_key
    would_have_been = repeatable_secret("lnk", admin.proof, key, form["name"], form["email"])
    assert await store.is_mailed(acme.db.session(None), would_have_been)
    assert (await cairn.person().get(f"/sign-in/{would_have_been}")).status_code == 401

    link = re.search(r"http\S+/sign-in/(\w+)", (await box.first_for(form["email"])).get_content())

    async def is_shown_as_sent():
        return "Their link was mailed" in (await admin.get("/people/guest")).text

    await eventually(is_shown_as_sent)
    assert link[1] not in str(await cairn.sql("SELECT * FROM sign_in_links")) + cairn.log()
    invited = await cairn.person().sign_in(link[0])
    guest = await sign_in("g1", email=form["email"])
    assert (name_of(guest), "Made through your invitation" in guest.page.text) == ("guest", True)
    assert (await invited.get("/connections")).status_code == 401


async def test_mapped_grants_follow_each_sign_in_and_leave_direct_ones(acme, sign_in):
    lead = await sign_in("max", ["web", "leads", "unmapped"])
    await acme.grant("max", "data", "reader")
    agent = await acme.token("max")
    assert await roles_of(agent) == {"acme": "reader", "acme/web": "maintainer", "acme/data": "reader"}
    memory = await agent.write("A note.", "acme/web")
    await lead.approve(await agent.ask_review(memory))
    assert (await agent.read(memory))["approved_via"] == "oidc"

    for _ in range(2):
        await sign_in("max", ["web"])
    assert (await roles_of(agent))["acme/web"] == "writer"
    await acme.grant("max", "web", "reader")
    await sign_in("max")
    assert await roles_of(agent) == {"acme": "reader", "acme/web": "reader", "acme/data": "reader"}
    logged = await acme.instance.sql(
        "SELECT action FROM audit WHERE target = 'max' AND details ->> 'origin' = 'group web' ORDER BY id"
    )
    assert [row["action"] for row in logged] == ["grant.given", "grant.revoked"]


async def test_the_providers_word_runs_out_until_the_next_sign_in(acme, sign_in):
    client = await OAuthClient.registered(acme.instance)
    tokens = await client.connect(await sign_in("noa", ["web"]))
    assert "acme/web" in await roles_of(client.agent(tokens))
    of_noa = "principal_id = (SELECT id FROM principals WHERE name = 'noa')"
    await acme.instance.sql(f"UPDATE grants SET expires_at = expires_at - interval '7 days' WHERE {of_noa}")
    await acme.instance.sql(
        f"UPDATE provider_accounts SET vouched_until = vouched_until - interval '7 days' WHERE {of_noa}"
    )
    assert await roles_of(client.agent(tokens)) == {}
    assert (await client.refresh(tokens)).json()["error"] == "invalid_grant"
    await sign_in("noa", ["web"])
    assert "acme/web" in await roles_of(client.agent((await client.refresh(tokens)).json()))


async def test_leaving_the_required_group_pauses_a_user(acme, provider, sign_in, recheck):
    person, client = await sign_in("oli", ["web"]), await OAuthClient.registered(acme.instance)
    tokens, token = await client.connect(person), await acme.token("oli")
    provider.account("oli", email="oli@acme.example", email_verified=True, groups=["web"])
    form = await person.get("/oidc/start")
    assert (await person.http.post(form.url, data={"account": "oli"})).status_code == 403
    assert not await client.works(tokens) and not await works(token)
    assert (await person.get("/connections")).status_code == 401

    await sign_in("oli")
    assert await roles_of(token) == {}
    for groups in ([], ["staff"]):
        provider.account("oli", groups=groups)
        await recheck("oli")
        assert await works(token) is bool(groups)


async def test_a_user_whom_the_provider_refuses_is_paused_until_it_signs_them_in(acme, provider, sign_in, recheck):
    cairn, client = acme.instance, await OAuthClient.registered(acme.instance)
    person = await sign_in("lou")
    await acme.grant("lou", "web", "maintainer")
    await principals.create_agent(acme.db, None, "acme/web", "lous-bot")
    bot = cairn.agent(secret(await person.post("/tokens", agent="lous-bot", name="ci")))
    tokens, token, link = await client.connect(person), await acme.token("lou"), await acme.link("lou")
    for _ in range(3):  # each refresh token works once
        await recheck("lou", days_later=40)
    assert await works(token) and await works(bot)

    provider.remove("lou")
    for outage in (
        {"down": True},
        {"tokenTrouble": {"status": 503, "body": {"error": "invalid_grant"}}},
        {"tokenTrouble": {"status": 429, "body": "Slow down."}},
        {"tokenTrouble": {"status": 401, "body": {"error": "invalid_client"}}},
    ):
        with provider.changed(**outage):
            await recheck("lou", days_later=40)
        assert await works(token), outage

    await recheck("lou")
    assert [await works(token), await works(bot), await client.works(tokens)] == [False] * 3
    assert (await client.refresh(tokens)).json()["error"] == "invalid_grant"
    assert [(await person.get(url)).status_code for url in ("/connections", link)] == [401, 401]
    assert "is paused" in (await cairn.admin("login-link", "acme", "lou")).err
    assert "Paused, because the provider refused" in (await (await sign_in("ada", ["admins"])).get("/people/lou")).text

    await sign_in("lou")
    assert (await roles_of(token))["acme/web"] == "maintainer"
    assert not await works(bot)
    logged = await cairn.sql("SELECT action FROM audit WHERE target = 'lou' AND action ~ 'paused|resumed' ORDER BY id")
    assert [row["action"] for row in logged] == ["user.paused", "user.resumed"]


async def test_groups_follow_the_provider_without_a_sign_in(acme, provider, sign_in, recheck):
    person = await sign_in("gil", ["leads"])
    await principals.create_agent(acme.db, None, "acme/web", "gils-bot")
    bot = acme.instance.agent(secret(await person.post("/tokens", agent="gils-bot", name="ci")))
    provider.account("gil", groups=["staff", "admins"])  # one way to manage the team replaces another
    await recheck("gil")
    assert await works(bot)
    for groups in (["staff", "web"], ["staff", "leads"]):
        provider.account("gil", groups=groups)
        await recheck("gil")
        assert not await works(bot)
    assert (await roles_of(await acme.token("gil")))["acme/web"] == "maintainer"


async def test_with_no_refresh_token_a_user_is_paused_after_thirty_days(acme, provider, sign_in, recheck):
    with provider.changed(noRefreshTokens=True):
        await sign_in("never-had")
    await sign_in("answer-lost")
    with provider.changed(tokenTrouble="lost answer"):
        await recheck("answer-lost")
    await sign_in("new-secret")
    await recheck("new-secret", oidc_client_secret=SecretStr("another"))

    for name in ("never-had", "answer-lost", "new-secret"):
        token = await acme.token(name)
        await recheck(name, days_later=29)
        with provider.changed(down=True):
            await recheck(name, days_later=2)
        assert await works(token), name
        await recheck(name)
        assert not await works(token), name
    assert (await acme.instance.admin("user", "resume", "acme", name)).status == 0
    await recheck(name)
    assert await works(token)


async def test_a_provider_that_is_down_blocks_only_new_sign_ins(acme, provider, sign_in):
    person, client = await sign_in("pia", ["web"]), await OAuthClient.registered(acme.instance)
    with provider.changed(down=True):
        page = await acme.instance.person().get("/oidc/start")
        assert page.status_code == 503 and "provider" in page.text
        assert await client.works((await client.refresh(await client.connect(person))).json())
        assert await client.works(await client.connect(await acme.browser("pia")))
    assert name_of(await sign_in("pia")) == "pia"


@pytest.mark.parametrize(
    ("claims", "domains", "may_join", "name"),
    [
        ({"email": "a@acme.example", "email_verified": True}, "", False, "a"),
        ({"email": "a@acme.example", "email_verified": "true"}, "@acme.example", True, "a"),
        ({"email": "\u212aim@acme.example", "email_verified": True}, "acme.example", False, "user"),
        ({"email": ["a@acme.example"], "email_verified": True, "groups": 5}, "acme.example", False, "user"),
        ({"email": "boss@acme.example", "preferred_username": " Jo Doe@corp"}, "*", True, "jo-doe"),
    ],
)
def test_who_may_join_and_under_what_name(claims, domains, may_join, name):
    settings = OidcSettings(oidc_join_domains=domains)
    person = policy.person_of({"sub": "1", **claims}, settings)
    assert (policy.may_join(person, settings), policy.names_for(person)[0]) == (may_join, name)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ORG", ""),
        ("ORG", "acme/web"),
        ("ISSUER", "http://id.example"),
        ("SCOPES", "openid,email"),
        ("LIFETIME", "a week"),
        ("GROUP_GRANTS", "web=acme/web"),
        ("GROUP_GRANTS", '{"web": [{"scope": "other/web", "role": "writer"}]}'),
        ("GROUP_GRANTS", '{"web": [{"scope": "acme/web", "role": "owner"}]}'),
    ],
)
def test_a_bad_setting_is_named(monkeypatch, name, value):
    for setting, text in (
        {"ISSUER": "https://id.example", "CLIENT_ID": "cairn", "ORG": "acme"} | {name: value}
    ).items():
        monkeypatch.setenv(f"CAIRN_OIDC_{setting}", text)
    with pytest.raises(SetupError, match=f"CAIRN_OIDC_{name}"):
        load_settings(OidcSettings)


async def test_a_person_signs_in_through_the_provider_in_a_browser_and_approves(acme, provider, chromium):
    provider.account("noor", email="noor@acme.example", email_verified=True, groups=["staff", "leads"])
    writer = await acme.user("asker", "web")
    memory = await writer.write("Deploys stop at noon on Fridays.", "acme/web")
    review = await writer.ask_review(memory)
    async with await chromium.new_context() as browser:
        page = await browser.new_page()
        await page.goto(review["url"])
        await page.get_by_role("link", name="Sign in with Acme ID").click()
        await page.get_by_label("Account").fill("noor")
        await page.get_by_role("button", name="Continue").click()
        await page.wait_for_url(review["url"])
        await press(page, "Approve")
        approved = await writer.read(memory)
        assert (approved["approved_by"], approved["approved_via"]) == ("noor", "oidc")
        await press(page, "Sign out")
        assert (await page.goto(review["url"])).status == 401
    signed_in = await acme.instance.sql("SELECT actor FROM audit WHERE action = 'browser.issued' AND target = 'noor'")
    assert signed_in == [{"actor": "noor"}]


async def test_one_browser_stays_signed_in_to_two_instances_on_one_host(acme, org):
    await acme.user("here")
    await org.user("there")
    browser, portals = org.instance.person().http, (acme.instance.portal_url, org.instance.portal_url)

    async def statuses():
        return [(await browser.get(f"{portal}/connections")).status_code for portal in portals]

    await browser.post(await acme.link("here"))
    page = await browser.post(await org.link("there"))
    assert await statuses() == [200, 200]
    await browser.post(await acme.link("here"))
    assert await statuses() == [200, 200]
    await browser.post("/sign-out", data={"csrf_token": re.search(r'name="csrf_token" value="(\w+)"', page.text)[1]})
    assert await statuses() == [200, 401]


async def test_a_passkey_is_no_way_past_the_provider(acme, sign_in):
    await principals.create_user(acme.db, "acme", "keyed", "keyed@acme.example")
    person = await browser_by_name(acme, "keyed")
    key, _ = await add_key(person)

    async def passkey_sign_in():
        return await key.touch(person, await person.http.post("/sign-in/passkey/start"))

    assert (await passkey_sign_in()).status_code == 200
    assert name_of(await sign_in("keyed")) == "keyed"
    assert "sign in through it" in (await passkey_sign_in()).text


async def test_no_passkey_signs_in_after_a_restore_until_it_is_confirmed(acme):
    """Here because a restore ends every credential, which the shared instance could not bear."""
    await acme.user("restored")
    person = await browser_by_name(acme, "restored")
    key, _ = await add_key(person)
    await after_restore(acme.db)
    assert "counts only once" in (await key.touch(person, await person.http.post("/sign-in/passkey/start"))).text
