"""Sends spans to a collector. Imported only when the operator names one."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.sampling import ALWAYS_ON
from opentelemetry.trace import SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from cairn_runtime.telemetry.tracing import Recorder, Span

_EXPORT_TIMEOUT_S = 3  # also what a missing collector adds to a shutdown


@contextmanager
def exporting(endpoint: str, service_name: str) -> Iterator[Recorder]:
    # Never the global provider: FastAPI and the MCP library would use it, and their spans hold URLs.
    resource = Resource.create({"service.name": service_name, "service.version": version("cairn")})
    provider = TracerProvider(ALWAYS_ON, resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(endpoint, timeout=_EXPORT_TIMEOUT_S)))
    tracer, propagator = provider.get_tracer("cairn"), TraceContextTextMapPropagator()

    @contextmanager
    def record(span: Span) -> Iterator[str]:
        parent = propagator.extract({"traceparent": span.parent}) if span.parent else Context()
        exported = tracer.start_span(span.name, parent, SpanKind[span.kind.upper()])
        ids = exported.get_span_context()
        try:
            yield f"00-{ids.trace_id:032x}-{ids.span_id:016x}-01"
        finally:
            exported.update_name(span.name)
            exported.set_attributes(span.attributes)
            if span.error:
                exported.set_status(StatusCode.ERROR, span.error)
            exported.end()

    try:
        yield record
    finally:
        provider.shutdown()
