"""What every long-running command needs: settings, logs and signals."""

import asyncio
import logging
import os
import signal
from collections.abc import Coroutine
from contextlib import closing, suppress
from typing import Any, TypeVar

import uvloop
from pydantic import ValidationError

from cairn_core.errors import SetupError
from cairn_runtime.settings import Settings
from cairn_runtime.telemetry.reporting import reporting
from cairn_runtime.telemetry.settings import TelemetrySettings

SomeSettings = TypeVar("SomeSettings", bound=Settings)


def load_settings(kind: type[SomeSettings], **overrides: Any) -> SomeSettings:
    try:
        return kind(**{name: value for name, value in overrides.items() if name in kind.model_fields})
    except ValidationError as failure:
        fault = failure.errors()[0]
        name = f"CAIRN_{fault['loc'][0]}".upper() if fault["loc"] else "A setting"
        raise SetupError(f"{name} is not valid: {fault['msg'].removeprefix('Value error, ').lower()}.") from None


def prepare_process() -> None:
    """Sets the environment that libraries read as they load. Call it before you import a service."""
    for name, value in {
        "GRPC_VERBOSITY": "NONE",
        "GRPC_ENABLE_FORK_SUPPORT": "0",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "TOKENIZERS_PARALLELISM": "false",
    }.items():
        os.environ.setdefault(name, value)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")


def run_until_signalled(work: Coroutine[Any, Any, None], service_name: str = "cairn") -> None:
    """Runs the work until SIGINT or SIGTERM cancels it. A second signal does not interrupt its clean-up."""

    async def reported() -> None:
        with closing(work):  # which a bad setting leaves unstarted
            async with reporting(load_settings(TelemetrySettings), service_name):
                await work

    async def run() -> None:
        task = asyncio.create_task(reported())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, lambda: task.cancelling() or task.cancel())
        with suppress(asyncio.CancelledError):
            await task

    uvloop.run(run())
