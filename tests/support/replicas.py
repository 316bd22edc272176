"""Single `cairn serve` processes, for tests of what lies between the services."""

import asyncio
import re
import signal
from contextlib import asynccontextmanager, suppress

import httpx2
from prometheus_client.parser import text_string_to_metric_families

from tests.support.clients import eventually
from tests.support.instance import environment, stop
from tools.forks import Fork
from tools.processes import free_address


class Replica:
    def __init__(self, name, folder, **settings):
        self.name = name
        self.settings = {"listen": free_address(), "metrics_listen": free_address(), "rate_limit": 0, **settings}
        self.address = self.settings["listen"]
        self._log = folder / f"{name}-{self.address.rpartition(':')[2]}.log"
        self.process = None

    @property
    def log(self):
        return self._log.read_text()

    async def start(self):
        self._log.write_text("")
        self.process = Fork(["serve", self.name], environment(**self.settings), self._log, self._log)

    async def says(self, pattern):
        async def has_said():
            assert self.process.returncode is None, self.log
            return re.search(pattern, self.log)

        return await eventually(has_said, 120)

    async def listening(self):
        await self.says("is listening on")

    async def stop(self):
        if self.process:
            with suppress(ProcessLookupError):
                self.process.send_signal(signal.SIGCONT)
            return await stop(self.process)
        return None

    async def private(self, path):
        async with httpx2.AsyncClient(trust_env=False, verify=False, timeout=30) as http:
            return await http.get(f"http://{self.settings['metrics_listen']}{path}")

    async def samples(self):
        families = text_string_to_metric_families((await self.private("/metrics")).text)
        return [sample for family in families for sample in family.samples]

    async def metric(self, name, **labels):
        return sum(s.value for s in await self.samples() if s.name == name and labels.items() <= s.labels.items())


@asynccontextmanager
async def started(*replicas):
    try:
        for replica in replicas:
            await replica.start()
        yield
    finally:
        await asyncio.gather(*(replica.stop() for replica in replicas))
