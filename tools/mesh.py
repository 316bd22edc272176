"""Runs each service as a process of its own, with PostgreSQL and a broker, on this machine."""

import argparse
import asyncio
import os
import secrets
import shlex
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from cairn_core.data_folder import DataFolder
from cairn_core.errors import SetupError
from cairn_db.database import open_as_owner
from cairn_db.operator.logins import provision_logins
from cairn_db.upgrade.migrate import migrate
from cairn_server.local import first_run
from cairn_server.local.postgres import owned_postgres
from cairn_server.process import run_until_signalled
from cairn_server.serve import Service
from tools.broker import tansu
from tools.processes import Process, free_address

_PEERS = {
    "gateway": ("identity", "memory", "search"),
    "portal": ("identity", "memory", "search"),
    "search": ("embedder",),
}
_USE_KAFKA = ("memory", "embedder", "mirror", "comparer", "notifier")


def _portal_url(address: str) -> str:
    return f"http://localhost:{address.rpartition(':')[2]}"


@dataclass(frozen=True)
class Mesh:
    replicas: dict[str, list[Process]]
    broker: Process | None  # None where CAIRN_TEST_KAFKA names one
    kafka: dict[str, str]  # the settings that reach it

    @property
    def urls(self) -> dict[str, str]:
        gateway, portal = self.replicas["gateway"][0], self.replicas["portal"][0]
        return {"mcp_url": f"http://{gateway.address}/mcp", "portal_url": _portal_url(portal.address)}


def kafka_settings(broker: Process | None) -> dict[str, str]:
    """With a topic of their own, since a broker that was named may be shared."""
    address = broker.address if broker else os.environ["CAIRN_TEST_KAFKA"]
    return {"kafka_brokers": address, "kafka_topic": f"cairn-test-{secrets.token_hex(4)}"}


def own_broker(logs: Path) -> Process | None:
    return None if os.environ.get("CAIRN_TEST_KAFKA") else tansu(logs)


@asynccontextmanager
async def running_mesh(
    folder: DataFolder, logs: Path, database_url: str, environment: Mapping[str, str], replicas: int = 1
) -> AsyncIterator[Mesh]:
    """Starts all processes at once, in no order. Each gets its own database login, if any, and no other."""
    await migrate(database_url)
    folder.open_lock("up").close()
    logins = await provision_logins(database_url, folder.key())
    broker = own_broker(logs)
    kafka = kafka_settings(broker)
    addresses = {name.value: [free_address() for _ in range(replicas)] for name in Service}

    def process(name: str, number: int) -> Process:
        settings = {
            "listen": addresses[name][number],
            "database_url": logins.get(name, ""),
            "public_url": f"http://{addresses['gateway'][0]}",
            "portal_url": _portal_url(addresses["portal"][0]),
            **{f"{peer}_address": ",".join(addresses[peer]) for peer in _PEERS.get(name, ())},
            **(kafka if name in _USE_KAFKA else {}),
            **({"mirror_secrets_dir": str(folder.path / "mirror-secrets")} if name == "mirror" else {}),
        }
        own = {f"CAIRN_{setting.upper()}": value for setting, value in settings.items()}
        command = ["cairn", "serve", name]
        variables = {"CAIRN_CORES": "1", **environment, **own}  # the services share this machine
        return Process(command, variables, addresses[name][number], logs / f"{name}-{number + 1}.log")

    mesh = Mesh({name: [process(name, n) for n in range(replicas)] for name in addresses}, broker, kafka)
    services = [each for group in mesh.replicas.values() for each in group]
    folder.save_urls(mesh.urls)
    try:
        async with asyncio.TaskGroup() as starting:
            for each in filter(None, [broker, *services]):
                starting.create_task(each.start())
        yield mesh
    finally:
        await asyncio.gather(*(each.stop() for each in services))
        if broker:
            await broker.kill()


async def _serve(folder: DataFolder, database_url: str, replicas: int) -> None:
    (logs := folder.path / "logs").mkdir(exist_ok=True)
    async with running_mesh(folder, logs, database_url, os.environ, replicas) as mesh:
        async with open_as_owner(database_url) as db:
            secret = await first_run.admin_link_secret(db)
        print("The mesh is running. Ctrl-C stops it.\n")
        for name, group in mesh.replicas.items():
            print(f"  {name:9} {'  '.join(each.address for each in group)}")
        print(f"  {'broker':9} {mesh.kafka['kafka_brokers']}\n\n  MCP       {mesh.urls['mcp_url']}")
        if secret:
            print(f"  Sign in   {mesh.urls['portal_url']}/sign-in/{secret}")
        print(f"  Logs      {logs}")
        print(f"  A token   cairn admin --data {shlex.quote(str(folder.path))} token create local admin", flush=True)
        await asyncio.Event().wait()


def main() -> None:
    parser = argparse.ArgumentParser(prog="make mesh", description=__doc__)
    parser.add_argument("--data", type=Path, default=Path(f"{DataFolder.at(None).path}-mesh"), help="the data folder")
    parser.add_argument("--replicas", type=int, default=1, choices=range(1, 4), help="of each service")
    arguments = parser.parse_args()
    folder = DataFolder.at(arguments.data)
    try:
        with folder.claimed(), owned_postgres(folder) as database_url:
            run_until_signalled(_serve(folder, database_url, arguments.replicas), "cairn-mesh")
    except SetupError as error:
        sys.exit(f"mesh: {error}")


if __name__ == "__main__":
    main()
