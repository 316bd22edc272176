import asyncio
import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cairn_client import Unreachable, http, transport
from cairn_client.protocol import NotSent
from cairn_client.transport import SAFE_TO_REPEAT, Server
from cairn_core.errors import InvalidArgument, Unavailable
from tests.support.certificates import Authority

DROPPED = 0  # in place of a status: the request is read, and the connection closed


@pytest.fixture(autouse=True)
def no_waits(monkeypatch):
    monkeypatch.setattr(transport, "_RETRY_WAITS_S", (0, 0))


@contextmanager
def answering(*statuses, tls=None):
    """Yields its URL, and the first line of each request that it got."""
    got = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            got.append(self.requestline)
            if (status := statuses[len(got) - 1]) != DROPPED:
                self.send_response(status)
                for header in (("Retry-After", "0"), ("Location", "/elsewhere"), ("Transfer-Encoding", "chunked")):
                    self.send_header(*header)
                self.end_headers()
                chunks = (b'{"result": {"structured', b'Content": {"total": 7}}}') if status == 200 else ()
                self.wfile.write(b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in (*chunks, b"")))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", got
        finally:
            server.shutdown()


@contextmanager
def speaking(answer, then_relay_to=None):
    """Answers one request with these bytes. Yields its host and port, and a list that gets the request."""
    got = []

    def serve():
        with listening.accept()[0] as caller:
            got.append(caller.recv(1 << 16).decode())
            caller.sendall(answer)
            if then_relay_to:
                with socket.create_connection(then_relay_to) as server:
                    other = {caller: server, server: caller}
                    with suppress(ConnectionError):
                        while data := (ready := select.select(other, [], [])[0][0]).recv(1 << 16):
                            other[ready].sendall(data)

    with socket.create_server(("127.0.0.1", 0)) as listening:
        threading.Thread(target=serve, daemon=True).start()
        yield f"127.0.0.1:{listening.getsockname()[1]}", got


@pytest.mark.parametrize(
    "answer",
    [
        b"HTTP/1.1 200 OK\r\nlink: a\r\nContent-Length: 2\r\n\r\nhi",
        b"HTTP/1.0 200 OK\r\nLink: a\r\nContent-Length: 2\r\n\r\nhi\0\0",
        b"HTTP/1.0 200 OK\r\nLINK: a\r\n\r\nhi",
        b"HTTP/1.1 103 Early Hints\r\nLink: b\r\n\r\nHTTP/1.1 200 OK\r\nLink: a\r\nContent-Length: 2\r\n\r\nhi",
    ],
)
def test_an_answer_is_read_however_its_end_is_marked(answer):
    with speaking(answer) as (address, got):
        reply = http.send(f"http://{address}/a b?page=2#top", None, {})
    assert (reply.status, reply.headers.get("Link"), reply.body) == (200, "a", b"hi")
    assert got[0].startswith(f"GET /a%20b?page=2 HTTP/1.1\r\nHost: {address}\r\n")


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhi", "cut off"),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n", "cut off"),
        (b"SSH-2.0-OpenSSH\r\n", "not valid HTTP"),
        (b"", "without an answer"),
    ],
)
def test_a_broken_answer_is_refused_and_the_call_may_have_run(answer, said):
    with speaking(answer) as (address, _), pytest.raises(Unreachable, match=said) as raised:
        http.send(f"http://{address}", b"{}", {})
    assert not isinstance(raised.value, NotSent)


def test_a_silent_server_times_out_and_no_header_can_add_another(monkeypatch):
    monkeypatch.setattr(http, "_ANSWER_TIMEOUT_S", 0.01)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(Unreachable, match="timed out"):
            http.send(url, None, {})
        with pytest.raises(NotSent, match="does not allow"):
            http.send(url, None, {"Team": "a\r\nRole: admin"})


@pytest.mark.parametrize(
    ("tool", "statuses", "error"),
    [
        ("memory_list", [429, 503, DROPPED, 200], None),
        ("memory_create", [DROPPED, 200], None),
        ("memory_list", [503, 503, 503], Unavailable),
        ("team_add_member", [429, 200], None),
        ("team_add_member", [503], Unavailable),
        ("team_add_member", [DROPPED], Unreachable),
        ("a_newer_servers_tool", [504], Unavailable),
        ("team_add_member", [302], Unreachable),
    ],
)
def test_a_call_that_may_have_run_is_sent_again_only_where_that_is_safe(tool, statuses, error):
    with answering(*statuses, 200) as (url, got):
        if error:
            with pytest.raises(error):
                Server(url, "t").call(tool)
        else:
            assert Server(url, "t").call(tool) == {"total": 7}
    assert got == ["POST / HTTP/1.1"] * len(statuses)


def test_any_call_is_sent_again_if_no_server_got_it(monkeypatch):
    with socket.socket() as closed, answering(200) as (url, got):
        closed.bind(("127.0.0.1", 0))
        server = Server(f"http://127.0.0.1:{closed.getsockname()[1]}", "t")
        monkeypatch.setattr(transport.time, "sleep", lambda _: setattr(server, "url", url))  # it is back
        assert server.call("team_add_member") == {"total": 7} and len(got) == 1


async def test_the_client_repeats_only_what_the_gateway_calls_safe(team):
    tools = (await team.writer.request("tools/list"))["tools"]
    repeated = [tool["annotations"] for tool in tools if tool["name"] in SAFE_TO_REPEAT]
    assert repeated and all(hints.get("readOnlyHint") or hints.get("idempotentHint") for hints in repeated)


@pytest.fixture
def tls(tmp_path):
    Authority().issue(tmp_path, "gateway")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "tls.crt", tmp_path / "tls.key")
    http._system_certificates.cache_clear()
    yield context
    http._system_certificates.cache_clear()


def test_a_certificate_must_be_trusted_and_name_the_host(tls, tmp_path, monkeypatch):
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _host, *rest: look_up("127.0.0.1", *rest))
    monkeypatch.setenv("no_proxy", "*")
    with answering(200, tls=tls) as (url, got):
        named = Server(url.replace("127.0.0.1", "cairn-gateway"), "t")
        with pytest.raises(Unreachable, match="CERTIFICATE_VERIFY_FAILED"):
            named.call_once("memory_list")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
        with pytest.raises(Unreachable, match="mismatch"):
            Server(url, "t").call_once("memory_list")
        assert not got and named.call("memory_list") == {"total": 7}


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy"])
def test_a_proxy_is_used_for_all_but_loopback(monkeypatch, variable):
    for name in ("http_proxy", "no_proxy", "all_proxy"):
        monkeypatch.setenv(name, "")
    with answering(200) as (proxy, proxied), answering(200) as (url, direct):
        monkeypatch.setenv(variable, proxy)
        for target in ("http://bücher.invalid/é/mcp", url):
            assert Server(target, "t").call("memory_list") == {"total": 7}
    assert proxied == ["POST http://xn--bcher-kva.invalid/%C3%A9/mcp HTTP/1.1"] and len(direct) == 1


def test_https_goes_through_a_tunnel_and_the_proxy_gets_its_password_but_not_the_token(tls, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
    monkeypatch.setenv("no_proxy", "")
    server = Server("https://cairn-gateway/mcp", "t")
    with answering(200, tls=tls) as (url, got):
        with speaking(b"HTTP/1.1 200 OK\r\n\r\n", ("127.0.0.1", int(url.rpartition(":")[2]))) as (proxy, asked):
            monkeypatch.setenv("https_proxy", f"http://wren:a%40b/c@{proxy}/")
            assert server.call_once("memory_list") == {"total": 7} and got == ["POST /mcp HTTP/1.1"]
        password = "Proxy-Authorization: Basic d3JlbjphQGIvYw=="
        assert asked == [f"CONNECT cairn-gateway:443 HTTP/1.1\r\nHost: cairn-gateway:443\r\n{password}\r\n\r\n"]
    with speaking(b"HTTP/1.1 407 No\r\n\r\n") as (proxy, _), pytest.raises(NotSent, match="HTTP 407"):
        monkeypatch.setenv("https_proxy", proxy)
        server.call_once("memory_list")


async def test_a_request_past_the_limit_is_refused_as_too_large(team):
    server = Server(team.writer.mcp_url, team.writer.token)
    for size in (3, 30):
        with pytest.raises(InvalidArgument, match="Split it"):
            await asyncio.to_thread(server.call, "memory_create", body="x" * (size << 20))
