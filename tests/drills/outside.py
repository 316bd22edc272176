"""What stands around the cluster: a load balancer, a git server and a webhook's endpoint."""

import io
import itertools
import socket
import socketserver
import threading
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

import paramiko

from tests.support.outside.git_remotes import Repository, ssh_server
from tests.support.outside.receivers import Endpoint, endpoint


def _pour(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


@contextmanager
def forwarding(host, targets):
    """Yields a port on `host`. Its connections go to the targets in turn, and none is tried twice."""
    turns = itertools.count()

    def forward(caller, *_):
        with suppress(OSError), socket.create_connection(targets[next(turns) % len(targets)]) as target:
            (sending := threading.Thread(target=_pour, args=(caller, target), daemon=True)).start()
            _pour(target, caller)
            sending.join()

    with socketserver.ThreadingTCPServer((host, 0), forward) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


@dataclass
class Outside:
    repository: Repository
    git_url: str
    git_secrets: dict
    webhook: Endpoint
    webhook_url: str


@asynccontextmanager
async def outside_parties(folder, machine):
    host_key, user_key, private = paramiko.ECDSAKey.generate(), paramiko.ECDSAKey.generate(), io.StringIO()
    user_key.write_private_key(private)
    repository = Repository(folder / "memory.git").create()
    async with endpoint() as webhook:
        with ExitStack() as stack:
            git_port, webhook_port = (
                stack.enter_context(forwarding(machine, [("127.0.0.1", port)]))
                for port in (stack.enter_context(ssh_server(host_key, user_key)), urlsplit(webhook.url).port)
            )
            known = f"[{machine}]:{git_port} {host_key.get_name()} {host_key.get_base64()}\n"
            yield Outside(
                repository,
                f"ssh://git@{machine}:{git_port}{repository.path}",
                {"ssh_key": private.getvalue(), "known_hosts": known},
                webhook,
                f"http://{machine}:{webhook_port}/hook",
            )
