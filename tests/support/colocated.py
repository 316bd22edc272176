"""Runs services in one process, with whichever release is on the path. Its argument: [[name, settings], …] as JSON."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack
from importlib import import_module

from cairn_cli.process import load_settings, prepare_process, run_until_signalled


async def serve(services):
    async with AsyncExitStack() as stack:
        for name, settings in services:
            app = import_module(f"cairn_{name}.app")
            await stack.enter_async_context(app.running(load_settings(app.Settings, **settings)))
        print("{}", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    prepare_process()
    run_until_signalled(serve(json.loads(sys.argv[1])))
