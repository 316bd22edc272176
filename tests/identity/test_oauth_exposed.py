"""What matters once Cairn is on a network: client metadata documents, a TLS proxy, and rate limits.

Every connection here goes to a server that the test started, on loopback.
"""

import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address, ip_network

import httpx2
import pytest
from authlib.oauth2.rfc6749 import InvalidClientError
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from cairn_identity.oauth.documents import MAX_BYTES, DocumentFetcher
from cairn_runtime.addresses import is_public
from tests.support.certificates import Authority
from tests.support.instance import cairn_up, reaching, running_instance
from tests.support.oauth import REDIRECT, OAuthClient, register
from tools.processes import free_port

LOOPBACK = ip_address("127.0.0.1")


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.headers["Host"], self.path))
        if self.path == "/slow":
            return self.server.done.wait(60)
        body = self.server.documents.get(self.path)
        self.send_response(302 if body is None else 200)
        self.send_header("Location", "/client.json")
        self.end_headers()
        return self.wfile.write(body or b"")

    def log_message(self, *_):
        pass


class _Site(ThreadingHTTPServer):
    def get_request(self):
        self.connections += 1
        return super().get_request()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """An https server named client.test, and also 127.0.0.1."""
    folder, authority, key = tmp_path_factory.mktemp("site"), Authority(), ec.generate_private_key(ec.SECP256R1())
    names = x509.SubjectAlternativeName([x509.DNSName("client.test"), x509.IPAddress(LOOPBACK)])
    certificate = authority._signed(x509.Name.from_rfc4514_string("CN=client.test"), key, names)
    (folder / "site.pem").write_bytes(
        certificate + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
    )
    (folder / "ca.pem").write_bytes(authority.pem)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "site.pem")
    with _Site((str(LOOPBACK), 0), _Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.ca_file, server.done = folder / "ca.pem", threading.Event()
        server.connections, server.requests = 0, []
        server.documents = {"/client.json": b"{}", "/large": b" " * (MAX_BYTES + 1)}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.done.set()
        server.shutdown()


def fetcher(site, networks=("127.0.0.1/32",), answers=(LOOPBACK,), asked=None, **more):
    async def resolve(host):
        if asked is not None:
            asked.append(host)
        return list(answers)

    authorities = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authorities.load_verify_locations(site.ca_file)
    return DocumentFetcher(authorities, list(map(ip_network, networks)), resolve, **{"timeout_s": 60} | more)


def test_which_addresses_count_as_public():
    """Arithmetic only: nothing is dialled."""
    inside = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.0.1 169.254.0.1 100.64.0.1 192.0.0.100 224.0.0.1 255.255.255.255 ::1 :: fe80::1 fd00::1 ff0e::1 ::ffff:10.1.2.3 ::10.1.2.3 64:ff9b::10.1.2.3 2002:a01:203:: 2001:db8::1"
    assert [address for address in inside.split() if is_public(ip_address(address))] == []
    assert all(is_public(ip_address(address)) for address in ("11.0.0.1", "172.32.0.1", "2a00::1"))


async def test_an_inside_address_is_never_dialled_unless_the_operator_allows_it(site):
    url, before = f"https://client.test:{site.server_port}/client.json", site.connections
    mapped = ip_address("::ffff:127.0.0.1")
    for guarded in (fetcher(site, networks=()), fetcher(site, answers=(LOOPBACK, mapped)), fetcher(site, answers=())):
        with pytest.raises(InvalidClientError, match="public address"):
            await guarded.fetch(url)
    assert site.connections == before
    asked = []
    assert await fetcher(site, asked=asked).fetch(url) == b"{}"
    assert asked == ["client.test"]  # once, so that a second answer cannot differ
    assert site.requests[-1] == (f"client.test:{site.server_port}", "/client.json")


@pytest.mark.parametrize(
    ("url", "why", "requests"),
    [
        ("https://client.test:{}/moved", "302", 1),
        ("https://client.test:{}/large", "over", 1),
        ("https://other.test:{}/client.json", "could not", 0),
        ("http://client.test:{}/client.json", "needs", 0),
        ("https://client.test:{}/", "needs", 0),
        ("https://client.test:{}/a/%2e%2e/client.json", "needs", 0),
        ("https://user@client.test:{}/client.json", "needs", 0),
        ("https://client.test:{}/client.json#x", "needs", 0),
    ],
)
async def test_a_fetch_follows_nothing_and_checks_the_url_name_and_size(site, url, why, requests):
    before = len(site.requests)
    with pytest.raises(InvalidClientError, match=why):
        await fetcher(site).fetch(url.format(site.server_port))
    assert len(site.requests) - before == requests


async def test_a_fetch_gives_up(site):
    with pytest.raises(InvalidClientError, match="could not"):
        await fetcher(site, timeout_s=0.3).fetch(f"https://client.test:{site.server_port}/slow")


async def test_a_client_with_a_metadata_document_needs_no_registration(site, tmp_path, migrated_database):
    def publish(path, **changes):
        url = f"https://127.0.0.1:{site.server_port}{path}"
        site.documents[path] = json.dumps(
            {"client_id": url, "client_name": "Published", "redirect_uris": [REDIRECT]} | changes
        ).encode()
        return OAuthClient(cairn, url)

    settings = {
        "oauth_client_documents": "true",
        "oauth_client_document_networks": "127.0.0.1/32",
        "oauth_ca_file": site.ca_file,
    }
    async with running_instance(tmp_path / "data", migrated_database(), embedder="none", **settings) as cairn:
        org, client = await cairn.org(), publish("/good.json")
        await org.user("pat")
        pat = await org.browser("pat")
        metadata = (await cairn.http.get(f"{client.issuer}/.well-known/oauth-authorization-server")).json()
        assert metadata["client_id_metadata_document_supported"] is True

        assert (await client.ask(cairn.person())).status_code == 401
        assert (await client.redeem("a guess")).json()["error"] == "invalid_client"
        assert not any(path == "/good.json" for _, path in site.requests)
        page = (await client.ask(pat)).text
        assert "Published" in page and "<dd>127.0.0.1</dd>" in page
        assert await client.works((await client.refresh(await client.connect(pat))).json())
        assert sum(path == "/good.json" for _, path in site.requests) == 1

        prefers_a_key = {"token_endpoint_auth_method": "private_key_jwt", "jwks_uri": "https://client.example/jwks"}
        choices = ["none", "private_key_jwt"]
        like_chatgpt = publish("/choice.json", **prefers_a_key, token_endpoint_auth_methods_supported=choices)
        assert await like_chatgpt.works(await like_chatgpt.connect(pat))

        for bad in (
            publish("/key-only.json", **prefers_a_key, token_endpoint_auth_methods_supported=["private_key_jwt"]),
            publish("/posing.json", client_id=client.id),
            publish("/secret.json", token_endpoint_auth_method="client_secret_basic"),
            publish("/script.json", redirect_uris=[REDIRECT, "javascript:/alert(1)"]),
            publish("/elsewhere.json", redirect_uris=["https://client.example/cb"]),
        ):
            response = await bad.ask(pat)
            assert (response.status_code, response.headers.get("Location")) == (400, None)


class _TlsProxy(httpx2.AsyncHTTPTransport):
    """Sends what a proxy would: plain HTTP to the local port, under the public Host."""

    def __init__(self, ports):
        super().__init__(trust_env=False)
        self._ports = ports

    async def handle_async_request(self, request):
        url = request.url.copy_with(scheme="http", host="127.0.0.1", port=self._ports[request.url.host])
        return await super().handle_async_request(
            httpx2.Request(request.method, url, headers=request.headers, stream=request.stream)
        )


async def test_o4_behind_a_tls_proxy_every_url_is_public_and_registration_is_limited(tmp_path, migrated_database):
    ports = {host: free_port() for host in ("cairn.test", "portal.test")}
    arguments = [
        "--port",
        str(ports["cairn.test"]),
        "--portal-port",
        str(ports["portal.test"]),
        "--public-url",
        "https://cairn.test/",
        "--portal-url",
        "https://portal.test",
    ]
    data, url = tmp_path / "data", migrated_database()
    async with (
        cairn_up(data, *arguments, database_url=url, embedder="none", oauth_registrations_per_minute=1) as (_, urls),
        reaching(urls, data, url) as cairn,
        httpx2.AsyncClient(transport=_TlsProxy(ports), trust_env=False, timeout=60) as cairn.http,
        httpx2.AsyncClient(transport=_TlsProxy(ports), trust_env=False, timeout=60, follow_redirects=True) as browser,
    ):
        metadata_url = "https://cairn.test/.well-known/oauth-protected-resource/mcp"
        assert metadata_url in (await cairn.http.post("https://cairn.test/mcp")).headers["WWW-Authenticate"]
        assert (await cairn.http.get(metadata_url)).json()["authorization_servers"] == ["https://cairn.test"]
        server = (await cairn.http.get("https://cairn.test/.well-known/oauth-authorization-server")).json()
        assert (server["issuer"], server["authorization_endpoint"]) == (
            "https://cairn.test",
            "https://portal.test/oauth/authorize",
        )

        client, refused = await OAuthClient.registered(cairn), await register(cairn)
        assert refused.status_code == 429 and int(refused.headers["Retry-After"]) > 0

        org, person = await cairn.org(), cairn.person()
        await org.user("pat", "web")
        person.http = browser
        await client.ask(person)
        assert set(browser.cookies) == {"__Host-cairn-return"}
        await person.sign_in(await org.link("pat"))
        agent = client.agent(await client.connect(person))
        assert (await agent.ask_review(await agent.write("A note.", org / "web")))["url"].startswith(
            "https://portal.test/"
        )


async def test_a_client_in_a_browser_can_discover_register_and_exchange(cairn, site, chromium):
    issuer = cairn.mcp_url.removesuffix("/mcp")
    script = """async ([issuer, redirect]) => {
        const json = async (url, options) => (await fetch(url, options)).json();
        const headers = {"MCP-Protocol-Version": "2025-06-18"};
        const resource = await json(`${issuer}/.well-known/oauth-protected-resource/mcp`, {headers});
        const server = await json(`${resource.authorization_servers[0]}/.well-known/oauth-authorization-server`, {headers});
        const client = await json(server.registration_endpoint, {
            method: "POST", headers: {"Content-Type": "application/json"}, body: JSON.stringify({redirect_uris: [redirect]}),
        });
        const post = (url, form) => fetch(url, {
            method: "POST", body: new URLSearchParams(form),
            headers: {Authorization: `Basic ${btoa(`${client.client_id}:${client.client_secret}`)}`},
        });
        const refused = await post(server.token_endpoint, {grant_type: "refresh_token", refresh_token: "unknown"});
        return [(await refused.json()).error, (await post(server.revocation_endpoint, {token: "unknown"})).status];
    }"""
    async with await chromium.new_context(ignore_https_errors=True) as browser:
        page = await browser.new_page()
        await page.goto(f"https://127.0.0.1:{site.server_port}/client.json")
        assert await page.evaluate(script, [issuer, REDIRECT]) == ["invalid_grant", 200]
