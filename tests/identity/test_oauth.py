"""Cairn as an OAuth 2.1 authorization server."""

import asyncio
import html
import re

import pytest
from authlib.oauth2.rfc8414 import AuthorizationServerMetadata

from cairn_identity.actions import credentials, principals, scopes
from tests.support.clients import eventually
from tests.support.oauth import REDIRECT, OAuthClient, query_of, register


@pytest.fixture
async def client(cairn):
    return await OAuthClient.registered(cairn)


@pytest.fixture
async def pat(org):
    await org.user("pat", "web", "maintainer")
    return await org.browser("pat")


def error_of(response):
    assert response.status_code in (400, 401), response.text
    return response.json()["error"]


async def connection_id(org, name="pat"):
    held = await credentials.list_credentials(org.db, None, name, org.name)
    (connection,) = [row for row in held if row["channel"] == "oauth"]
    return connection["id"]


async def age_refresh_tokens(org, column, by):
    await org.instance.sql(
        f"UPDATE refresh_tokens SET {column} = {column} - interval '{by}' WHERE connection_id = %(id)s::text::uuid",
        id=await connection_id(org),
    )


async def test_o3_discovery_names_one_issuer_and_end_slashes_do_not_matter(cairn, client, pat):
    challenge = (await cairn.http.post(cairn.mcp_url)).headers["WWW-Authenticate"]
    resource = (await cairn.http.get(re.fullmatch(r'Bearer resource_metadata="(.+)"', challenge)[1])).json()
    server = (await cairn.http.get(f"{client.issuer}/.well-known/oauth-authorization-server")).json()
    AuthorizationServerMetadata(server).validate()
    assert (resource["resource"], resource["authorization_servers"]) == (cairn.mcp_url, [server["issuer"]])
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert server["client_id_metadata_document_supported"] is False
    for asked, redeemed in ((f"{cairn.mcp_url}/", cairn.mcp_url), (None, f"{cairn.mcp_url}/")):
        answer = query_of((await client.consent(pat, resource=asked, scope="anything")).headers["Location"])
        assert (answer["iss"], answer["state"]) == (server["issuer"], "a state&more")
        reply = await client.redeem(answer["code"], resource=redeemed)
        assert reply.headers["Cache-Control"] == "no-store"
        agent = client.agent(reply.json())
        for agent.mcp_url in (cairn.mcp_url, f"{cairn.mcp_url}/"):
            assert (await agent.list())["total"] == 0


async def test_a_client_writes_under_its_name_and_can_never_approve(cairn, org, client, pat):
    tokens = await client.connect(pat)
    agent = client.agent(tokens)
    memory = await agent.write("A note.", org / "web")
    assert memory["author"] == {"name": "pat", "via": "token", "client": "Editor"}
    review = await agent.ask_review(memory)
    for headers in (
        {"Authorization": f"Bearer {agent.token}"},
        {"Cookie": f"{cairn.person().cookie_name}={agent.token}"},
    ):
        for url in (review["url"], client.url()):
            assert (await cairn.http.post(url, data={"decision": "approve"}, headers=headers)).status_code == 403
    assert (await agent.read(memory))["trust"] == "unverified"
    assert (await agent.refusal("team_create", scope=org / "web/api"))["needs"] == "coordinator"
    assert not await client.works({"access_token": tokens["refresh_token"]})
    assert error_of(await client.refresh({"refresh_token": agent.token})) == "invalid_grant"


async def test_consent_names_the_client_and_host_and_can_be_denied(cairn, pat):
    client = await OAuthClient.registered(cairn, client_name="<b>Tool\u202e\n\x00</b>" + "x" * 99)
    page = await client.ask(pat)
    assert "&lt;b&gt;Tool &lt;/b&gt;x" in page.text and "x" * 60 not in page.text
    assert "<strong>localhost</strong>" in page.text
    assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
    answer = query_of((await client.consent(pat, {"decision": "deny"})).headers["Location"])
    assert (answer["error"], answer["iss"], answer["state"]) == ("access_denied", client.issuer, "a state&more")
    assert "code" not in answer
    assert (await client.consent(pat, {"csrf_token": "other"})).status_code == 403


async def test_consent_narrows_and_a_refresh_keeps_it_narrow(org, client, pat):
    await org.grant("pat", "data", "writer")
    reading = (await client.refresh(await client.connect(pat, read_only="yes"))).json()
    assert (await client.agent(reading).refusal("memory_create", body="A note."))["error"] == "forbidden"
    held = client.agent((await client.refresh(await client.connect(pat, held_to=org / "web"))).json())
    assert (await held.write("A note.", org / "web"))["scope"] == org / "web"
    assert (await held.refusal("memory_create", body="A note.", scope=org / "data"))["scopes"] == [org / "web"]
    assert (await client.consent(pat, {"held_to": await org.scope("hidden")})).status_code == 400


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_challenge": None, "code_challenge_method": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"code_challenge_method": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
    ],
)
async def test_a_bad_request_goes_back_with_the_standard_error(client, pat, changes, error):
    for response in (await client.ask(pat, **changes), await client.consent(pat, **changes)):
        location = response.headers["Location"]
        assert location.startswith(f"{REDIRECT}?")
        answer = query_of(location)
        assert (answer["error"], answer["iss"], answer["state"]) == (error, client.issuer, "a state&more")
        assert "code" not in answer


async def test_o2_redirects_match_exactly_but_for_a_loopback_port(cairn, pat):
    app, web = "cursor://anysphere.cursor-mcp/oauth/callback", "https://client.example/cb"
    client = await OAuthClient.registered(cairn, redirect_uris=[REDIRECT, app, web, "com.example.app:/cb"])
    for uri in ("http://localhost:49200/callback", app, web, "com.example.app:/cb"):
        location = (await client.consent(pat, redirect_uri=uri)).headers["Location"]
        assert location.startswith(f"{uri}?")
        assert (await client.redeem(query_of(location)["code"], redirect_uri=uri)).status_code == 200
    others = [
        "http://localhost:49200/other",
        "http://localhost.example/callback",
        "http://localhost:1@other.example/callback",
        "http://other.example\\@localhost/callback",
        "http://localhost:99999/callback",
        f"{REDIRECT}#x",
        f"{REDIRECT}?x=1",
        "https://client.example:8443/cb",
        [REDIRECT, "https://other.example/cb"],
        None,
    ]
    unknown = [{"client_id": name} for name in ("nobody", "\x00", None, "https://127.0.0.1/client.json")]
    for changes in (
        [{"redirect_uri": uri} for uri in others] + unknown + [{"redirect_uri": others[0], "response_type": "x"}]
    ):
        for response in (await client.ask(pat, **changes), await client.consent(pat, **changes)):
            assert (response.status_code, response.headers.get("Location")) == (400, None), changes
            assert re.search("invalid_request|invalid_client|unsupported_response_type", response.text)


async def test_a_code_needs_its_client_verifier_redirect_and_resource(cairn, client, pat):
    code, other = await client.code(pat), await OAuthClient.registered(cairn)
    for changes, error in [
        ({"code_verifier": other.verifier}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_request"),
        ({"code_verifier": "é" * 50}, "invalid_request"),
        ({"redirect_uri": "http://localhost:49200/callback"}, "invalid_grant"),
        ({"redirect_uri": None}, "invalid_grant"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
        ({"client_id": other.id}, "invalid_grant"),
        ({"client_id": "nobody"}, "invalid_client"),
        ({"client_id": "\x00"}, "invalid_request"),
        ({"grant_type": "password"}, "unsupported_grant_type"),
        ({"grant_type": 'é"'}, "unsupported_grant_type"),
        ({"grant_type": ["authorization_code"] * 2}, "invalid_request"),
    ]:
        assert error_of(await client.redeem(code, **changes)) == error, changes
    assert await client.works((await client.redeem(code)).json())


async def test_a_replayed_code_is_refused_and_ends_what_it_gave(client, pat):
    code = await client.code(pat)
    tokens = (await client.redeem(code)).json()
    assert await client.works(tokens)
    assert error_of(await client.redeem(code)) == "invalid_grant"
    assert not await client.works(tokens)
    code = await client.code(pat)
    replies = await asyncio.gather(*(client.redeem(code) for _ in range(4)))
    assert sorted(reply.status_code for reply in replies) == [200, 400, 400, 400]


async def test_codes_and_tokens_expire(cairn, org, client, pat):
    code = await client.code(pat)
    await cairn.sql("UPDATE connections SET expires_at = now() WHERE client_id = %(id)s", id=client.id)
    assert error_of(await client.redeem(code)) == "invalid_grant"
    tokens = await client.connect(pat)
    await cairn.sql(
        "UPDATE credentials SET expires_at = now() WHERE connection_id = %(id)s::text::uuid",
        id=await connection_id(org),
    )
    assert not await client.works(tokens)
    assert await client.works(tokens := (await client.refresh(tokens)).json())
    await age_refresh_tokens(org, "expires_at", "31 days")
    assert error_of(await client.refresh(tokens)) == "invalid_grant"


async def test_o1_one_refresh_token_sent_twice_at_once_serves_both_until_revoked(client, pat):
    first = await client.connect(pat)
    pairs = [reply.json() for reply in await asyncio.gather(client.refresh(first), client.refresh(first))]
    assert len({tokens["refresh_token"] for tokens in (first, *pairs)}) == 3
    assert all([await client.works(tokens) for tokens in pairs])
    pairs = [(await client.refresh(tokens)).json() for tokens in pairs]
    assert all([await client.works(tokens) for tokens in pairs])
    assert (await client.post("revoke", token=pairs[0]["refresh_token"])).status_code == 200
    for tokens in (first, *pairs):
        assert not await client.works(tokens)
        assert error_of(await client.refresh(tokens)) == "invalid_grant"


async def test_a_late_refresh_replay_ends_the_connection(cairn, org, client, pat):
    first = await client.connect(pat)
    assert error_of(await client.refresh(first, resource="https://other.example/mcp")) == "invalid_target"
    second = (await client.refresh(first, scope="anything")).json()
    await age_refresh_tokens(org, "used_at", "61 seconds")
    other = await OAuthClient.registered(cairn)
    assert error_of(await other.refresh(first)) == "invalid_grant"
    assert error_of(await other.post("revoke", token=second["access_token"])) == "invalid_grant"
    assert await client.works(second)
    assert error_of(await client.refresh(first)) == "invalid_grant"
    assert not await client.works(second)
    assert error_of(await client.refresh(second)) == "invalid_grant"
    assert (await client.post("revoke", token="unknown")).status_code == 200
    logged = await cairn.sql(
        "SELECT action FROM audit WHERE scope = %(org)s AND details ->> 'client' = 'Editor' ORDER BY id", org=org.name
    )
    assert [row["action"] for row in logged] == ["client.connected", "client.disconnected"]


async def test_a_refresh_checks_membership_again(org, client, pat):
    await org.grant("pat", "data", "writer")
    held, whole = await client.connect(pat, held_to=org / "data"), await client.connect(pat)
    await org.revoke("pat", "data")
    assert error_of(await client.refresh(held)) == "invalid_grant"
    whole = (await client.refresh(whole)).json()
    assert org / "data" not in await client.agent(whole).resource("cairn://scopes")
    code = await client.code(pat)
    await principals.disable_principal(org.db, None, "pat", org.name)
    assert error_of(await client.refresh(whole)) == error_of(await client.redeem(code)) == "invalid_grant"
    assert not await client.works(whole)
    assert (await pat.get("/connections")).status_code == 401


async def test_a_client_with_a_secret_must_show_it(cairn, pat):
    client = await OAuthClient.registered(cairn, token_endpoint_auth_method=None)
    assert "error" in query_of(
        (await client.ask(pat, code_challenge=None, code_challenge_method=None)).headers["Location"]
    )
    code = await client.code(pat)
    for changes in ({}, {"client_secret": "wrong"}, {"auth": (client.id, "wrong")}):
        assert error_of(await client.redeem(code, **changes)) == "invalid_client"
    tokens = (await client.redeem(code, auth=(client.id, client.secret), client_id=None)).json()
    assert await client.works((await client.refresh(tokens, client_secret=client.secret)).json())


async def test_registration_is_validated(cairn, pat):
    uris = [
        "javascript:/alert(1)",
        "JavaScript://x/%0aalert(1)",
        "data:text/html,x",
        "file:///etc/passwd",
        "http://other.example/cb",
        "https://a@b.example/",
        "https://a.example/#x",
        "https:/x",
        "/cb",
        "http://[::1/",
    ]
    for redirect_uris in [*([uri] for uri in uris), [], None, [REDIRECT] * 11]:
        assert error_of(await register(cairn, redirect_uris=redirect_uris)) == "invalid_redirect_uri", redirect_uris
    for metadata in (
        {"redirect_uris": REDIRECT},
        {"client_name": 5},
        {"client_name": f"cairn_pat_{'0123456789abcdef' * 3}"},
        {"grant_types": ["client_credentials"]},
        {"response_types": ["token"]},
        {"token_endpoint_auth_method": "private_key_jwt"},
    ):
        assert error_of(await register(cairn, **metadata)) == "invalid_client_metadata", metadata
    url = cairn.mcp_url.replace("/mcp", "/oauth/register")
    for body in (b"", b"[]", b"\xff", b"[" * 9000):
        assert error_of(await cairn.http.post(url, content=body)) == "invalid_client_metadata"
    assert (await cairn.http.post(url, content=b" " * 20_000)).status_code == 413
    device = "urn:ietf:params:oauth:grant-type:device_code"
    client = await OAuthClient.registered(cairn, grant_types=["authorization_code", device])
    assert "refresh_token" not in await client.connect(pat)


async def test_people_list_and_end_their_own_clients_and_browsers(org, client, pat):
    tokens, other_browser = await client.connect(pat, read_only="yes"), await org.browser("pat")
    await client.refresh(tokens)
    page = (await pat.get("/connections")).text
    assert [page.count(text) for text in ("Editor", "at localhost", "This browser", "Another browser")] == [1] * 4
    connection, _, browser = re.findall(r'action="(/connections/[^"]+)"', page)
    await org.user("admin", "", "maintainer")
    assert (await (await org.browser("admin")).post(connection)).status_code == 404
    assert await client.works(tokens)
    for url in (connection, browser):
        (await pat.post(url)).raise_for_status()
    assert not await client.works(tokens)
    assert (await other_browser.get("/connections")).status_code == 401


async def test_a_sign_in_link_returns_to_the_page_first_asked_for(cairn, org, client):
    await org.user("pat")
    person = cairn.person()
    assert (await client.ask(person)).status_code == 401
    page = await person.http.post(await org.link("pat"))
    assert (page.status_code, page.url) == (200, client.url())
    assert client.url().endswith(html.unescape(re.search(r'action="(/oauth[^"]+)"', page.text)[1]))
    assert f"{person.cookie_name}-return" not in person.http.cookies
    for elsewhere in (
        "%2F%2Fother.example",
        "%2F%5Cother.example",
        "https%3A%2F%2Fother.example",
        "%2F%09%2Fother.example",
    ):
        reply = await cairn.http.post(
            await org.link("pat"), headers={"Cookie": f"{person.cookie_name}-return={elsewhere}"}
        )
        cairn.http.cookies.clear()
        assert reply.headers["Location"] == "/"


@pytest.mark.parametrize("how", ["client", "portal", "operator", "disable", "grant", "scope"])
async def test_no_call_that_starts_after_a_revocation_succeeds(org, client, pat, how):
    await org.grant("pat", "data", "writer")
    first = await client.connect(pat, held_to=org / "data")
    memory, connection = await client.agent(first).write("A note.", org / "data"), await connection_id(org)
    is_revoked, before, after = False, [], []

    async def keep_calling(refreshes):
        tokens, late_calls = first, 0
        while late_calls < 3:
            is_late = is_revoked
            if refreshes and (renewed := await client.refresh(tokens)).status_code != 400:
                tokens = renewed.raise_for_status().json()
                assert not is_late
            reply = await client.agent(tokens).post(
                "tools/call", {"name": "memory_get", "arguments": {"id": memory["id"]}}
            )
            (after if is_late else before).append("A note." in reply.text)
            late_calls += is_late

    async def is_busy():
        return sum(before) >= 12

    callers = asyncio.gather(*(keep_calling(refreshes) for refreshes in (False, False, True, True)))
    try:
        await eventually(is_busy)
        await {
            "client": lambda: client.post("revoke", token=first["access_token"]),
            "portal": lambda: pat.post(f"/connections/{connection}/revoke"),
            "operator": lambda: credentials.revoke_credential(org.db, None, first["refresh_token"]),
            "disable": lambda: principals.disable_principal(org.db, None, "pat", org.name),
            "grant": lambda: org.revoke("pat", "data"),
            "scope": lambda: scopes.delete_scope(org.db, None, org / "data"),
        }[how]()
    finally:
        is_revoked = True
        await callers
    assert after == [False] * 12
