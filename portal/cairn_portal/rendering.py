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
from cairn_core.errors import CairnError
from cairn_core.sheets.writing import plain_text
from cairn_core.triggers.definition import MAX_TRIGGERS
from cairn_portal.charts import lay_out
from cairn_portal.forms import Fields, url
from cairn_portal.pages.memories.trigger_forms import rows_of
from cairn_portal.text.imported_files import imported_file
from cairn_portal.text.markdown import is_web_link
from cairn_portal.text.reading import section_anchor
from cairn_portal.text.revealing import revealed
from cairn_portal.text.snippets import plain
from cairn_portal.text.triggers import in_words

_DEFAULTS: dict[str, Any] = {
    "caller": None,
    "csrf_token": "",
    "path": "",
    "done": "",
    "error": None,
    "is_answer": False,  # to a form
    "form_address": "",  # of a page that draws the form alike, where the page that sent it does not
    "form": Fields(),
    "unplaced": {},
}
HEADINGS = {
    "invalid_argument": (400, "That cannot be used"),
    "secret_detected": (400, "That looks like a credential"),
    "unauthenticated": (401, "Sign in again"),
    "forbidden": (403, "Not allowed"),
    "not_found": (404, "Not found"),
    "invalid_destination": (404, "Not found"),
    "conflict": (409, "Something changed"),
    "invalid_state": (409, "Something changed"),
    "internal": (500, "Something went wrong"),
    "unavailable": (503, "Try again"),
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
_templates.filters.update(
    triggers_in_words=in_words, imported_file=imported_file, section_anchor=section_anchor, cell_text=plain_text
)
_templates.tests.update(web_link=is_web_link)
_templates.globals.update(url=url, words=vocabulary, content_fields=FIELDS, new_form_id=secrets.token_urlsafe)
_templates.globals.update(trigger_rows=rows_of, max_triggers=MAX_TRIGGERS, lay_out_chart=lay_out)


def status_of(error: CairnError | None) -> int:
    return HEADINGS[error.code][0] if error else 200


def render(template: str, status: int = 0, **values: Any) -> HTMLResponse:
    """Unless a status is given, a page has that of its `error`."""
    status = status or status_of(values.get("error"))
    return HTMLResponse(_templates.get_template(template).render(_DEFAULTS | values), status)
