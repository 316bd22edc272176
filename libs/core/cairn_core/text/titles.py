"""The title of a memory that was given none."""

import re

from cairn_core.text.html_comments import uncommented

_MAX_CHARS = 80
_FIRST_LINE = re.compile(r"\S[^\r\n]{0,300}")
_HEADING_MARK = re.compile(r"^#{1,6}\s+(?=\S)")
_BULLET = re.compile(r"^[-*+]\s+(?=\S)")


def title_from(body: str) -> str:
    found = _FIRST_LINE.search(uncommented(body))
    line = _HEADING_MARK.sub("", found.group()).strip() if found else ""
    if len(line) <= _MAX_CHARS:
        return line
    head = line[:_MAX_CHARS]
    return (head.rpartition(" ")[0] or head).rstrip() + "…"


def without_bullet(title: str) -> str:
    return _BULLET.sub("", title)


def is_made_from(title: str, body: str) -> bool:
    return title in (made := title_from(body), without_bullet(made))


def own_title(title: str, body: str) -> str:
    """The title, unless it only repeats the body's first line, which search would then count twice."""
    is_heading = body.lstrip().startswith("#")
    return "" if is_made_from(title, body) and not is_heading else title
