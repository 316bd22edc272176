"""A page may call /mcp from an origin that MCP accepts, and from no other."""

from starlette.responses import Response
from starlette.testclient import TestClient

from cairn_gateway.app import Settings, _open_to_pages

ASKED = "authorization,cairn-scope,content-type,mcp-method,mcp-protocol-version"
PREFLIGHT = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": ASKED}


async def test_a_preflight_needs_no_token_and_opens_nothing_to_other_sites(cairn, team):
    url, page = cairn.mcp_url, {"Origin": "http://localhost:6274"}
    allowed = await cairn.http.options(url, headers=page | PREFLIGHT)
    assert allowed.is_success and allowed.headers["access-control-allow-origin"] == page["Origin"]
    assert allowed.headers["access-control-allow-headers"] == ASKED
    assert "access-control-allow-credentials" not in allowed.headers
    answer = await team.writer.with_headers(page).post("ping")
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (200, page["Origin"])
    unsigned = await cairn.http.post(url, headers=page)  # a client reads where to sign in from this
    assert unsigned.status_code == 401 and "WWW-Authenticate" in unsigned.headers["access-control-expose-headers"]

    for origin in ("https://evil.example", "http://localhost.evil.example", "http://localhost:1.evil.example", "null"):
        refused = await cairn.http.options(url, headers={"Origin": origin} | PREFLIGHT)
        assert refused.is_client_error and "access-control-allow-origin" not in refused.headers
    assert (await team.writer.with_headers({"Origin": "https://evil.example"}).post("ping")).status_code == 403
    assert (await team.writer.with_headers({"Host": "rebound.example"}).post("ping")).status_code == 421


def test_the_operator_names_other_sites():
    client = TestClient(_open_to_pages(Response(), Settings(mcp_origins="https://a.example, https://Chat.example/")))
    for origin, is_allowed in (("https://chat.example", True), ("https://chat-example", False)):
        assert client.options("/", headers={"Origin": origin} | PREFLIGHT).is_success == is_allowed
