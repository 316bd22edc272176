"""A search over REST and with its use counted, and the time from a request for review to its webhook."""

import http.client
import queue
import socket
import threading
import time
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median
from urllib.parse import urlencode, urlsplit

from cairn_db.operator import webhooks
from evals import filler
from evals.metrics import p50_p95_ms
from evals.scratch import Scratch, scratch_cairn

_NOTES = 500
_SEARCHES = 330
_WARM_UP = 30
_REQUESTS = 40

Search = Callable[[str], float]


def _over_mcp(cairn: Scratch, token: str) -> Search:
    client = cairn.client(token)
    return lambda query: client.call("memory_search", query=query) and client.last_call_s


def _over_rest(cairn: Scratch, token: str) -> Search:
    connection = http.client.HTTPConnection(urlsplit(cairn.mcp_url).netloc)

    def search(query: str) -> float:
        started = time.perf_counter()
        connection.request(
            "GET", f"/api/v1/search?{urlencode({'query': query})}", None, {"Authorization": f"Bearer {token}"}
        )
        if not connection.getresponse().read().startswith(b'{"notice"'):
            raise RuntimeError("The search was refused.")
        return time.perf_counter() - started

    return search


def _medians_ms(ways: Mapping[str, Search]) -> dict[str, float]:
    """In turn, and each first equally often, since the first to ask a question warms the caches for the rest."""
    seconds: dict[str, list[float]] = {name: [] for name in ways}
    for number, question in enumerate(filler.questions(_SEARCHES)):
        for name in sorted(ways, reverse=bool(number % 2)):
            seconds[name].append(ways[name](question))
    return {name: 1000 * median(times[_WARM_UP:]) for name, times in seconds.items()}


def _webhook_p95_s(cairn: Scratch, token: str) -> float:
    arrivals: queue.Queue[float] = queue.Queue()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            arrivals.put(time.perf_counter())
            self.send_response_only(204)
            self.end_headers()

    client, seconds = cairn.client(token), []
    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server, socket.create_server(("127.0.0.1", 0)) as hanging:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for port in (hanging.getsockname()[1], server.server_port):
            url = f"http://127.0.0.1:{port}/"
            cairn.as_operator(lambda db, url=url: webhooks.add_webhook(db, "acme", url))  # type: ignore[misc]
        for number in range(_REQUESTS):
            started = time.perf_counter()
            client.call("memory_create", body=f"Request {number}", scope="acme", request_review=True)
            seconds.append(arrivals.get(timeout=60) - started)
        server.shutdown()
    return p50_p95_ms(seconds)[1] / 1000


def run() -> None:
    with (
        scratch_cairn(comparer="none", webhook_networks="127.0.0.1/32") as cairn,
        scratch_cairn(comparer="none", count_use="false") as uncounted,
    ):
        token, other_token = (each.new_org("acme") for each in (cairn, uncounted))
        filler.fill(cairn, token, "acme", _NOTES)
        filler.fill(uncounted, other_token, "acme", _NOTES)
        counting = _medians_ms({"on": _over_mcp(cairn, token), "off": _over_mcp(uncounted, other_token)})
        ways = _medians_ms({"mcp": _over_mcp(cairn, token), "rest": _over_rest(cairn, token)})
        webhook_s = _webhook_p95_s(cairn, token)
    print(f"""| Measure | Result | Target |
|---|---|---|
| A search over REST, to one over MCP | {ways["rest"] / ways["mcp"]:.2f} | 1 |
| A search with use counted, to one without | {counting["on"] / counting["off"]:.2f} | 1.05 |
| From a request for review to its webhook, p95, beside an endpoint that hangs | {webhook_s:.2f} s | 2 s |""")
