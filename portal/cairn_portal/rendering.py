"""Templates, in which every value is escaped."""

import re
import secrets
from datetime import UTC, datetime
from typing import Any

from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from cairn_core import vocabulary
from cairn_core.content import FIELDS
from cairn_portal.forms import Fields, url
from cairn_portal.text.markdown import is_web_link, plain
from cairn_portal.text.revealing import revealed

_DEFAULTS: dict[str, Any] = {
    "caller": None,
    "csrf_token": "",
    "path": "",
    "done": "",
    "error": None,
    "form": Fields(),
    "unplaced": {},
}
_UNITS_S = (("year", 365 * 86_400), ("month", 30 * 86_400), ("day", 86_400), ("hour", 3600), ("minute", 60))


def _with_code(message: str) -> Markup:
    """An error's message names fields in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(message))))


def _counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def _minute(moment: str) -> str:
    return moment[:16].replace("T", " ")


def _ago(moment: str) -> Markup:
    age_s = (datetime.now(UTC) - datetime.fromisoformat(moment)).total_seconds()
    age = next((f"{_counted(int(age_s // size), unit)} ago" for unit, size in _UNITS_S if age_s >= size), "just now")
    return Markup(f'<time title="{escape(_minute(moment))} UTC">{age}</time>')


_templates = Environment(
    loader=PackageLoader("cairn_portal", "pages"),
    autoescape=True,
    undefined=StrictUndefined,
    auto_reload=False,
)
_templates.filters.update(
    with_code=_with_code, counted=_counted, minute=_minute, ago=_ago, revealed=revealed, plain=plain
)
_templates.tests.update(web_link=is_web_link)
_templates.globals.update(url=url, words=vocabulary, content_fields=FIELDS, new_form_id=secrets.token_urlsafe)


def render(template: str, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(_DEFAULTS | values), status)
