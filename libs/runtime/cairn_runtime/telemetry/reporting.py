"""Turns on what the settings ask for, and imports nothing for the rest."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from cairn_runtime.telemetry import tracing
from cairn_runtime.telemetry.logs import configure_logs
from cairn_runtime.telemetry.settings import TelemetrySettings


@asynccontextmanager
async def reporting(settings: TelemetrySettings, service_name: str) -> AsyncIterator[None]:
    configure_logs(settings, service_name)
    async with AsyncExitStack() as stack:
        if settings.otlp_endpoint:
            from cairn_runtime.telemetry.otlp import exporting

            record = stack.enter_context(exporting(settings.otlp_endpoint, service_name))
            tracing.turn_on(record, settings.trace_sample_ratio)
        elif settings.log_format == "json":
            tracing.turn_on(None, 0)  # for the ids that tie one request's log lines together
        if settings.metrics_listen:
            from cairn_runtime.telemetry.port import serving_metrics

            await stack.enter_async_context(serving_metrics(settings.metrics_listen))
        yield
