"""Tracks which trace and span the running code belongs to.

That is kept as a W3C traceparent, which is also how it crosses gRPC, the outbox and Kafka. Only a sampled trace reaches
OpenTelemetry. The others only give the log their id.
"""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["server", "client", "producer", "consumer"]


@dataclass
class Span:
    """One step of a trace. Its fields may change until it ends, and must never hold a caller's text."""

    name: str
    kind: Kind
    parent: str
    attributes: dict[str, str | int] = field(default_factory=dict)
    error: str = ""


Recorder = Callable[[Span], AbstractContextManager[str]]  # yields the span's own traceparent

_NO_SPAN = nullcontext()
_current: ContextVar[str] = ContextVar("traceparent", default="")
_record: Recorder | None = None
_sample_ratio = 0.0
is_on = False


def turn_on(record: Recorder | None, sample_ratio: float) -> None:
    global is_on, _record, _sample_ratio
    is_on, _record, _sample_ratio = True, record, sample_ratio


def traceparent() -> str:
    return _current.get()


def trace_id() -> str:
    return _current.get()[3:35]


def is_sampled() -> bool:
    return _record is not None and _current.get().endswith("-01")


@contextmanager
def _inside(parent: str) -> Iterator[None]:
    token = _current.set(parent)
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def _recorded(record: Recorder, recorded: Span) -> Iterator[Span]:
    with record(recorded) as own, _inside(own):
        try:
            yield recorded
        except Exception as failure:
            recorded.error = recorded.error or type(failure).__name__
            raise


def new_trace(name: str) -> AbstractContextManager[Span | None]:
    """Starts a trace for a request from outside.

    The request's own traceparent is ignored, so a stranger cannot force sampling.
    """
    if not is_on:
        return _NO_SPAN
    if _record and random.random() < _sample_ratio:
        return _recorded(_record, Span(name, "server", ""))
    return _inside(f"00-{random.getrandbits(128):032x}-{random.getrandbits(64):016x}-00")


def span(name: str, kind: Kind, parent: str = "") -> AbstractContextManager[Span | None]:
    """A step of the current trace, or of the one that `parent` carried here. Yields None unless it is sampled."""
    if not is_on:
        return _NO_SPAN
    if _record and (within := parent or _current.get()).endswith("-01"):
        return _recorded(_record, Span(name, kind, within))
    return _inside(parent) if parent else _NO_SPAN


@contextmanager
def span_in_each(parents: Iterable[str], name: str, kind: Kind) -> Iterator[None]:
    """Records one step in several traces, such as publishing a batch."""
    with ExitStack() as stack:
        for parent in {parent for parent in parents if parent.endswith("-01")}:
            stack.enter_context(span(name, kind, parent))
        yield
