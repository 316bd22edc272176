"""Log lines, as text or JSON, with the trace id and without anything that a caller wrote."""

import json
import logging
import traceback
from datetime import UTC, datetime

from cairn_runtime.telemetry import metrics, tracing
from cairn_runtime.telemetry.settings import TelemetrySettings

# Their messages are about connections and downloads. Other libraries quote the input that they refuse.
_DISCREET_LOGGERS = ("cairn_", "huggingface_hub", "kafka", "opentelemetry", "psycopg.pool", "uvicorn")


def _without_messages(failure: BaseException, seen: set[int]) -> str:
    """Formats a traceback with each exception's type and place.

    The message is left out, since it may quote a user's text.
    """
    seen.add(id(failure))
    frames = "".join(traceback.format_tb(failure.__traceback__))
    code = getattr(failure, "sqlstate", None) or getattr(failure, "errno", None)
    text = f"Traceback (most recent call last):\n{frames}{type(failure).__name__}{f' {code}' if code else ''}"
    causes = [failure.__cause__ or (None if failure.__suppress_context__ else failure.__context__)]
    if isinstance(failure, BaseExceptionGroup):
        causes += failure.exceptions
    for cause in causes:
        if cause and id(cause) not in seen:
            text += f"\nCaused by:\n{_without_messages(cause, seen)}"
    return text


class Formatter(logging.Formatter):
    def __init__(self, settings: TelemetrySettings, service_name: str) -> None:
        super().__init__()
        self._settings = settings
        self._service_name = service_name

    def _message(self, record: logging.LogRecord) -> str:
        if self._settings.log_unsafe_text or record.name.startswith(_DISCREET_LOGGERS):
            return record.getMessage()
        return f"A message from {record.filename}:{record.lineno} is withheld. CAIRN_LOG_UNSAFE_TEXT=true shows it."

    def _exception(self, record: logging.LogRecord) -> str:
        if not record.exc_info or not (failure := record.exc_info[1]):
            return ""
        if self._settings.log_unsafe_text:
            return self.formatException(record.exc_info)
        return _without_messages(failure, set())

    def format(self, record: logging.LogRecord) -> str:
        message, exception = self._message(record), self._exception(record)
        trace_id = getattr(record, "trace_id", "") or tracing.trace_id()
        if self._settings.log_format == "text":
            trace = f" trace_id={trace_id}" if trace_id else ""
            return f"{self.formatTime(record)} {record.levelname} {record.name}: {message}{trace}\n{exception}".rstrip()
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._service_name,
            "logger": record.name,
            "message": message,
            "trace_id": trace_id,
            "exception": exception,
        }
        return json.dumps({name: value for name, value in fields.items() if value})


def _count_bug(record: logging.LogRecord) -> bool:
    """Counts a log record that has a traceback. Each bug is logged once, and uvicorn logs those that escape a page."""
    if record.exc_info and record.name.startswith(("cairn_", "uvicorn")):
        metrics.BUGS.add(1)
    return True


def configure_logs(settings: TelemetrySettings, service_name: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(settings, service_name))
    handler.addFilter(_count_bug)
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("cairn_server.replica").setLevel(logging.INFO)
    logging.captureWarnings(True)
