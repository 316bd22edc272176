"""Every metric. A label takes its values from Cairn's own code, never from a tenant or a caller."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Refresh = Callable[[], Awaitable[None]]


class Sibling(Protocol):
    """Another process of this replica."""

    async def is_alive(self) -> bool: ...
    async def metrics(self) -> bytes | None: ...


ALL: list["Metric"] = []
siblings: list[Sibling] = []
refreshers: list[Refresh] = []


@dataclass
class Metric:
    """Does nothing until the metrics port gives it prometheus-client's collector."""

    kind: Literal["counter", "gauge", "histogram"]
    name: str
    meaning: str
    labels: tuple[str, ...] = ()
    collector: Any = None
    _series: dict[tuple[str, ...], Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        ALL.append(self)

    def _of(self, labels: tuple[str, ...]) -> Any:
        if (series := self._series.get(labels)) is None:
            series = self._series[labels] = self.collector.labels(*labels) if labels else self.collector
        return series

    def add(self, amount: float, *labels: str) -> None:
        if self.collector:
            self._of(labels).inc(amount)

    def set(self, value: float, *labels: str) -> None:
        if self.collector:
            self._of(labels).set(value)

    def observe(self, seconds: float, *labels: str) -> None:
        if self.collector:
            self._of(labels).observe(seconds)

    def forget(self) -> None:
        """Drops the metric's values. It is better to report nothing than a stale value."""
        if self.collector:
            self.collector.clear()
            self._series.clear()


@contextmanager
def before_each_scrape(*refreshes: Refresh) -> Iterator[None]:
    refreshers.extend(refreshes)
    try:
        yield
    finally:
        for refresh in refreshes:
            refreshers.remove(refresh)


READY = Metric("gauge", "cairn_ready", "1 while the process takes calls.", ("component",))
HTTP_REQUESTS = Metric("counter", "cairn_http_requests_total", "HTTP requests answered.", ("route", "status"))
HTTP_SECONDS = Metric("histogram", "cairn_http_request_seconds", "Time to answer an HTTP request.", ("route",))
SERVED_CALLS = Metric("counter", "cairn_rpc_served_total", "gRPC calls answered.", ("method", "code"))
SERVED_SECONDS = Metric("histogram", "cairn_rpc_served_seconds", "Time to answer a gRPC call.", ("method",))
SENT_CALLS = Metric("counter", "cairn_rpc_sent_total", "gRPC calls made, by their last outcome.", ("method", "code"))
RETRIES = Metric("counter", "cairn_rpc_retries_total", "gRPC calls sent again.", ("method",))
BUGS = Metric("counter", "cairn_bugs_total", "Exceptions that nothing expected, in a call or a worker.")
DEGRADED_SEARCHES = Metric(
    "counter", "cairn_degraded_searches_total", "Searches that said they ran degraded, unless models are turned off."
)
LIMITED_CALLS = Metric("counter", "cairn_limited_calls_total", "Calls that a limit or a cap refused.", ("limit",))
TURN_WAIT_SECONDS = Metric("histogram", "cairn_turn_wait_seconds", "Time that a busy caller's call was queued.")
POOL = Metric("gauge", "cairn_db_pool", "Connections (max, open, idle), and calls waiting.", ("role", "state"))
POOL_WAIT_SECONDS = Metric("histogram", "cairn_db_pool_wait_seconds", "Time to get a connection.", ("role",))
DATABASE_OUTAGES = Metric("counter", "cairn_db_unavailable_total", "Statements that PostgreSQL did not answer.")
BACKLOG = Metric("gauge", "cairn_backlog", "Items that wait, in the whole installation.", ("queue",))
BACKLOG_AGE = Metric("gauge", "cairn_backlog_age_seconds", "How long the oldest item has waited.", ("queue",))
CERTIFICATE_EXPIRY = Metric(
    "gauge", "cairn_certificate_expiry_timestamp_seconds", "When the certificate in use expires.", ("component",)
)
