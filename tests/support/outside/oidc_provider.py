"""A real OpenID Connect provider, on loopback."""

import asyncio
import json
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

from tests.support.instance import stop
from tests.support.npm import node_modules
from tests.support.programs import program

CLIENT = {"oidc_client_id": "cairn", "oidc_client_secret": "a+test/secret"}


class Provider:
    def __init__(self, file):
        self.file, self.state, self.issuer = file, {}, ""
        self.set(kid="first", accounts={})

    def set(self, **changes):
        self.state |= changes
        self.file.with_suffix(".new").write_text(json.dumps(self.state))
        self.file.with_suffix(".new").replace(self.file)

    @contextmanager
    def changed(self, **changes):
        self.set(**changes)
        try:
            yield
        finally:
            self.set(**dict.fromkeys(changes))

    def account(self, subject, **claims):
        self.set(accounts=self.state["accounts"] | {subject: claims})

    def remove(self, subject):
        self.set(accounts={other: claims for other, claims in self.state["accounts"].items() if other != subject})


@asynccontextmanager
async def running_provider(folder):
    provider, log = Provider(folder / "provider.json"), folder / "provider.log"
    arguments = (Path(__file__).with_suffix(".mjs"), node_modules("oidc-provider@9.16.1"), provider.file)
    with log.open("wb") as errors:
        process = await asyncio.create_subprocess_exec(
            program("node"), *arguments, stdout=asyncio.subprocess.PIPE, stderr=errors
        )
    try:
        provider.issuer = (await asyncio.wait_for(process.stdout.readline(), 120)).decode().strip()
        assert provider.issuer.startswith("http"), log.read_text()
        yield provider
    finally:
        await stop(process)
