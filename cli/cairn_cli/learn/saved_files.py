"""Comments as `gh api` and `glab api` save them: one list, lists back to back, a list of lists, or an object a line."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from cairn_cli.learn.comments import Comment, NoComment, from_either
from cairn_cli.memories.writes import text_of
from cairn_client.files import BadFile

_NEXT_VALUE = re.compile(r"\S").search


def _items(text: str) -> Iterator[object]:
    decoder, at = json.JSONDecoder(), 0
    while start := _NEXT_VALUE(text, at):
        value, at = decoder.raw_decode(text, start.start())
        for member in value if isinstance(value, list) else [value]:
            yield from member if isinstance(member, list) else [member]


def read_file(path: Path, project_url: str) -> list[Comment]:
    """`project_url` gives GitLab's notes their links."""
    if not (text := text_of([], path).rstrip()):
        raise BadFile(path, "It is empty, so the command that saved it probably failed.")
    if text.lstrip().startswith("<"):
        raise BadFile(path, "It is a web page, such as a sign-in form or a proxy's error, and not JSON. Save it again.")
    if text.startswith("HTTP/"):
        raise BadFile(path, "It has HTTP's headers before the JSON. Save it again without --include.")
    try:
        return [comment for item in _items(text) for comment in from_either(item, project_url)]
    except NoComment as fault:
        raise BadFile(path, str(fault)) from None
    except json.JSONDecodeError as fault:
        if fault.msg.startswith("Unterminated") or (not re.search(r'["\]}]', text[fault.pos :]) and text[0] in "[{"):
            raise BadFile(path, "It is cut off in the middle of a page. Save it again.") from None
        raise BadFile(path, f"It is not JSON at line {fault.lineno}, column {fault.colno}: {fault.msg}.") from None
    except (RecursionError, ValueError):
        raise BadFile(path, "It is nested too deeply, or has too long a number, to be an API's answer.") from None
