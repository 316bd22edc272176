"""The private port for scrapes and probes. Imported only when the operator opens it."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import prometheus_client as prometheus
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route, Router

from cairn_runtime.replica import this
from cairn_runtime.telemetry import metrics
from cairn_runtime.telemetry.merging import merged
from cairn_runtime.web import bind, serving_privately

_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
_REFRESH_S = 2.0

log = logging.getLogger(__name__)


def create_collectors() -> None:
    prometheus.disable_created_metrics()  # type: ignore[no-untyped-call]
    for metric in metrics.ALL:
        if metric.kind == "histogram":
            metric.collector = prometheus.Histogram(metric.name, metric.meaning, metric.labels, buckets=_BUCKETS_S)
        else:
            kind = prometheus.Counter if metric.kind == "counter" else prometheus.Gauge
            metric.collector = kind(metric.name, metric.meaning, metric.labels)


async def share_of_metrics() -> bytes:
    """Returns a child process's metrics. The parent reports those that are the same for all, such as the backlog."""
    for refresh in metrics.refreshers:
        if refresh.__name__ == "report_pool":
            await refresh()
    return prometheus.generate_latest()


def _sibling_is_silent() -> Response:
    return PlainTextResponse("one of this replica's processes does not answer", 503)


class _Scrapes:
    """Answers scrapes. A frozen database delays none, and is asked only once however many arrive."""

    def __init__(self) -> None:
        self._running: dict[metrics.Refresh, asyncio.Task[None]] = {}

    async def _refresh(self, refresh: metrics.Refresh) -> None:
        try:
            await refresh()
        except Exception:
            log.exception("A metric could not be read")
        finally:
            del self._running[refresh]

    async def answer(self, _: Request) -> Response:
        for refresh in metrics.refreshers:
            if refresh not in self._running:
                self._running[refresh] = asyncio.create_task(self._refresh(refresh))
        if self._running:
            await asyncio.wait(list(self._running.values()), timeout=_REFRESH_S)
        metrics.READY.set(this.is_ready, this.service or "all")
        scrape = prometheus.generate_latest()
        if metrics.siblings:
            try:
                others = await asyncio.wait_for(
                    asyncio.gather(*(each.metrics() for each in metrics.siblings)), _REFRESH_S
                )
            except TimeoutError:
                return _sibling_is_silent()  # a sum without it would look like a restart
            scrape = await asyncio.to_thread(merged, [scrape, *filter(None, others)])
        return Response(scrape, media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)


async def _alive(_: Request) -> Response:
    try:
        await asyncio.wait_for(asyncio.gather(*(each.is_alive() for each in metrics.siblings)), _REFRESH_S)
    except TimeoutError:
        return _sibling_is_silent()
    return PlainTextResponse("ok")


async def _ready(_: Request) -> Response:
    """Whether this service is ready.

    It ignores other services, or one outage would take them all out of their load balancers.
    """
    return PlainTextResponse("ok") if this.is_ready else PlainTextResponse("starting or stopping", 503)


@asynccontextmanager
async def serving_metrics(listen: str) -> AsyncIterator[None]:
    create_collectors()
    routes = [Route("/metrics", _Scrapes().answer), Route("/healthz", _alive), Route("/readyz", _ready)]
    async with serving_privately(Router(routes), bind(listen)):
        yield
