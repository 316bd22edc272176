"""All services in one process, talking gRPC on loopback."""

import asyncio
import errno
import gc
import json
import os
import shlex
import shutil
import signal
import socket
import sys
from contextlib import AsyncExitStack, ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cairn_core.data_folder import DataFolder
from cairn_core.errors import SetupError
from cairn_db.database import open_as_owner
from cairn_db.operator.logins import provision_logins
from cairn_db.upgrade.migrate import migrate
from cairn_embedder import app as embedder
from cairn_embedder.comparer import app as comparer
from cairn_embedder.models.runtime import give_back_memory
from cairn_gateway import app as gateway
from cairn_identity import app as identity
from cairn_memory import app as memory
from cairn_mirror import app as mirror
from cairn_notifier import app as notifier
from cairn_portal import app as portal
from cairn_runtime.settings import PublicUrls
from cairn_runtime.web import bind
from cairn_search import app as search
from cairn_server.local import first_run
from cairn_server.local.postgres import owned_postgres, stopping_if_lost
from cairn_server.process import load_settings, run_until_signalled

_TRIM_S = 10


@dataclass(frozen=True)
class Exposure:
    host: str
    port: int
    portal_port: int
    public_url: str
    portal_url: str


@dataclass(frozen=True)
class _Front:
    gateway: socket.socket
    portal: socket.socket
    urls: PublicUrls


def _reserve_ipv6_twin(port: int, stack: ExitStack) -> None:
    """Browsers try `localhost` at ::1 first, so another program that listened there would get the sign-in links."""
    try:
        stack.enter_context(socket.socket(socket.AF_INET6)).bind(("::1", port))
    except OSError as failure:
        if failure.errno == errno.EADDRINUSE:  # any other failure means that this machine has no IPv6
            raise SetupError(f"Port {port} is in use: stop the program that has it, or choose another.") from None


def _open_front(exposure: Exposure, stack: ExitStack) -> _Front:
    """Before anything slow, so that a busy port is reported at once."""
    host = f"[{exposure.host}]" if ":" in exposure.host else exposure.host
    listeners = [stack.enter_context(bind(f"{host}:{port}")) for port in (exposure.port, exposure.portal_port)]
    port, portal_port = (listener.getsockname()[1] for listener in listeners)
    own_url, own_portal_url = f"http://{host}:{port}", f"http://{host}:{portal_port}"
    if exposure.host in ("127.0.0.1", "::1"):
        own_portal_url = f"http://localhost:{portal_port}"  # passkeys cannot work at an IP address
    if exposure.host in ("127.0.0.1", "localhost"):
        _reserve_ipv6_twin(portal_port, stack)
    urls = load_settings(
        PublicUrls, public_url=exposure.public_url or own_url, portal_url=exposure.portal_url or own_portal_url
    )
    return _Front(listeners[0], listeners[1], urls)


async def _start_services(
    stack: AsyncExitStack, folder: DataFolder, front: _Front, logins: dict[str, str], loaded: asyncio.Event
) -> None:
    shared: dict[str, Any] = front.urls.model_dump() | {"listen": "127.0.0.1:0"}
    shared["mirror_secrets_dir"] = os.environ.get("CAIRN_MIRROR_SECRETS_DIR") or folder.path / "mirror-secrets"
    for name, service, more in (
        ("embedder", embedder, [loaded]),
        ("identity", identity, []),
        ("memory", memory, []),
        ("mirror", mirror, []),
        ("comparer", comparer, []),
        ("notifier", notifier, []),
        ("search", search, []),
        ("gateway", gateway, [front.gateway]),
        ("portal", portal, [front.portal]),
    ):
        settings = load_settings(service.Settings, **shared, database_url=logins.get(name))
        shared[f"{name}_address"] = await stack.enter_async_context(service.running(settings, *more))


def _program() -> str:
    """How to run this command from any folder."""
    started = Path(sys.argv[0]).absolute()
    if started.name != "cairn":
        return f"{shlex.quote(sys.executable)} -m cairn_cli"
    return "cairn" if shutil.which("cairn") == str(started) else shlex.quote(str(started))


def _welcome(folder: DataFolder, mcp_url: str, portal_url: str, login_url: str | None) -> str:
    data = "" if folder == DataFolder.at(None) else f" --data {shlex.quote(str(folder.path))}"
    program = _program()
    return f"""
Cairn is running. Ctrl-C stops it.

  MCP     {mcp_url}
  Portal  {portal_url}
  Data    {folder.path}

Sign in (the link works once):
  {login_url or f"{program} admin{data} login-link ORG NAME"}

Connect your agents, in another terminal and in your repository:
  export CAIRN_TOKEN=$({program} admin{data} token create {first_run.ORG} {first_run.ADMIN})
  {program} connect --url {mcp_url}

Any other MCP client needs that URL and the header "Authorization: Bearer $CAIRN_TOKEN".
"""


async def _serve(folder: DataFolder, database_url: str, front: _Front, as_json: bool) -> None:
    await migrate(database_url, lambda news: print(news, file=sys.stderr))
    logins = await provision_logins(database_url, folder.key())
    async with open_as_owner(database_url) as db:
        secret = await first_run.admin_link_secret(db)
    urls = {"mcp_url": f"{front.urls.public_url}/mcp", "portal_url": front.urls.portal_url}
    login_url = secret and f"{front.urls.portal_url}/sign-in/{secret}"
    folder.save_urls(urls)
    async with AsyncExitStack() as stack:
        model_loaded = asyncio.Event()
        await _start_services(stack, folder, front, logins, model_loaded)
        gc.freeze()  # or every full collection walks all that was imported, in the middle of a call
        if as_json:
            await model_loaded.wait()
            print(json.dumps(urls | {"login_url": login_url}), flush=True)
        else:
            print(_welcome(folder, **urls, login_url=login_url), flush=True)
        while True:
            await asyncio.sleep(_TRIM_S)
            await asyncio.to_thread(give_back_memory)


def run(folder: DataFolder, exposure: Exposure, as_json: bool) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # until the event loop takes over
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        stack.enter_context(folder.claimed())
        front = _open_front(exposure, stack)
        if not (database_url := os.environ.get("CAIRN_DATABASE_URL")):
            database_url = stack.enter_context(owned_postgres(folder))
            stack.enter_context(stopping_if_lost(folder))
        run_until_signalled(_serve(folder, database_url, front, as_json))
