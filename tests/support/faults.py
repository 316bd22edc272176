"""What a drill does to the mesh. Each fault holds while its block runs, and is mended when the block ends."""

import asyncio
import os
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from cairn_core.data_folder import DataFolder
from cairn_core.errors import Unavailable
from cairn_db.operator import status as operator
from cairn_runtime import broker
from cairn_runtime.broker_settings import BrokerSettings
from cairn_runtime.events import Notice
from cairn_server.local.postgres import Postgres
from tests.support.clients import eventually
from tests.support.drill import PATIENCE_S

POISON = "hemlock"


class RestartablePostgres:
    """The embedded server takes a new socket folder at each start, so its URL goes through a link."""

    def __init__(self, folder, link):
        self._folder, self._link = DataFolder(folder), Path(link)

    async def start(self):
        self._server = Postgres(self._folder)
        await asyncio.to_thread(self._server.start)
        self._link.unlink(missing_ok=True)
        self._link.symlink_to(conninfo_to_dict(self._server.url)["host"])
        self.url = make_conninfo(self._server.url, host=str(self._link))

    async def stop(self):
        await asyncio.to_thread(self._server.stop)


@dataclass
class Faults:
    cairn: Any
    postgres: RestartablePostgres
    model: Any
    repository: Any
    load: Any
    chance: Any

    def point_remote_at(self, target):
        """The mirror's remote is a link. A push in flight could recreate a folder that was only moved away."""
        (fresh := self.repository.path.with_name("link.new")).symlink_to(target)
        return fresh.replace(fresh.with_name("link"))

    @asynccontextmanager
    async def _killed(self, processes):
        await asyncio.sleep(self.chance.random() / 4)  # so that it falls at any point of a call
        await asyncio.gather(*(process.kill() for process in processes))
        yield
        await asyncio.gather(*(process.start() for process in processes))

    def one_replica_killed(self, *services):
        return self._killed([self.chance.choice(self.cairn.mesh.replicas[service]) for service in services])

    def service_killed(self, service):
        return self._killed(self.cairn.mesh.replicas[service])

    @asynccontextmanager
    async def rolling_restart(self):
        yield
        for replicas in zip(*self.cairn.mesh.replicas.values(), strict=True):
            await asyncio.gather(*(process.stop() for process in replicas))
            await asyncio.gather(*(process.start() for process in replicas))
            await self.cairn.mesh_is_ready(with_model=True)

    @asynccontextmanager
    async def broker_emptied(self):
        async with self._killed([self.cairn.mesh.broker]):
            yield
            memory = await self.load.write(scope=self.load.scopes[0])

            async def is_swept_up():
                return any(memory["id"] in name for name in self.repository.files()) and await self.cairn.sql(
                    "SELECT FROM vectors JOIN memories ON key = memory_key WHERE id = %(id)s::uuid", id=memory["id"]
                )

            await eventually(is_swept_up, PATIENCE_S)

    @asynccontextmanager
    async def messages_scrambled(self):
        """All notices so far, twice over and shuffled, with some for events and scopes that do not exist."""
        notices = [Notice(**row) for row in await self.cairn.sql("SELECT scope_id, seq FROM events")] * 2
        notices += [Notice(notices[0].scope_id, 10**9), Notice(10**9, 1)]
        self.chance.shuffle(notices)
        async with broker.publishing(BrokerSettings(**self.cairn.mesh.kafka)) as publish:

            async def is_published():
                with suppress(Unavailable):
                    return await publish(notices) is None

            await eventually(is_published, PATIENCE_S)
        yield

    @asynccontextmanager
    async def postgres_restarted(self):
        await self.postgres.stop()
        await self.load.meets("unavailable")
        await self.postgres.start()

        async def answers():
            with suppress(Unavailable):
                return await self.cairn.sql("SELECT 1")

        await eventually(answers, PATIENCE_S)
        yield

    @asynccontextmanager
    async def model_and_remote_away(self):
        self.model.is_down = True
        self.point_remote_at(os.devnull)
        yield
        await self.load.meets("degraded")

        async def both_are_behind():
            status = await operator.status(self.cairn.db)
            return status["embedding_backlog"] and status["mirror_backlog"] and status["mirrors_failing"]

        await eventually(both_are_behind, PATIENCE_S)
        self.point_remote_at(self.repository.path)
        self.model.is_down = False

    @asynccontextmanager
    async def poison_item(self):
        self.model.poison = POISON
        memory = await self.load.write(words=POISON, scope=self.load.scopes[0])
        yield
        letters = await eventually(lambda: operator.list_dead_letters(self.cairn.db), PATIENCE_S)
        assert [letter["memory_id"] for letter in letters] == [memory["id"]]
        behind_it = await self.load.write(scope=self.load.scopes[0])
        await eventually(
            lambda: self.cairn.sql(
                "SELECT FROM vectors JOIN memories ON key = memory_key WHERE id = %(id)s::uuid", id=behind_it["id"]
            ),
            PATIENCE_S,
        )
        self.model.poison = ""
        await operator.replay_dead_letters(self.cairn.db)
