"""What a process reports, and where to. Nothing leaves it unless the operator sets an address."""

from typing import Literal

from pydantic import Field

from cairn_runtime.settings import BaseUrl, Settings


class TelemetrySettings(Settings):
    # JSON lines have time, level, service, logger, message, trace_id and exception.
    log_format: Literal["text", "json"] = "text"
    log_unsafe_text: bool = False  # also log exceptions' and libraries' messages, which can quote a memory or a query
    metrics_listen: str = ""  # host:port for /metrics, /healthz and /readyz; off when blank
    otlp_endpoint: BaseUrl | None = None  # A collector that takes OTLP over gRPC. Without it, nothing is traced.
    trace_sample_ratio: float = Field(0.1, ge=0, le=1)  # the share of HTTP requests that are traced
