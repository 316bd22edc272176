"""A review comment, from the JSON of GitHub's or GitLab's API."""

import re
from collections.abc import Container, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import quote, urlsplit

from cairn_cli.output import Json

CODE_LINES = 8
_MAX_LINE_CHARS = 500
_MAX_TEXT_CHARS = 4000
_BOT = re.compile(r"\[bot\]$|(?:^|[-_.])(?:ro)?bot(?:$|[-_.\d])|^service_account_|^(?:copilot|gitlabduo)$", re.I)
# CONTRIBUTOR is not here: a member whose membership is private looks like one to most tokens.
_NO_STANDING = ("NONE", "FIRST_TIMER", "FIRST_TIME_CONTRIBUTOR", "MANNEQUIN")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# A field that only another endpoint's items have.
_OTHER_ITEMS = {
    "head": "pull requests",
    "issue_url": "comments on issues or on a pull request's conversation",
    "submitted_at": "reviews without their comments",
    "source_branch": "merge requests",
    "noteable_type": "notes without their threads",
    "data": "a GraphQL answer",
    "short_id": "commits",
    "commit_id": "comments on commits",
    "title": "issues or pull requests",
}
_RIGHT_ENDPOINTS = (
    "Save GitHub's repos/OWNER/REPO/pulls/comments, or GitLab's projects/ID/merge_requests/IID/discussions."
)


class NoComment(Exception):
    """The JSON is not a review comment. The message says what it is instead."""


@dataclass(frozen=True, slots=True)
class Comment:
    id: int
    url: str
    pull: str  # the same for all comments of a pull request
    text: str
    day: str  # on which it was written, in UTC; empty if not known
    path: str = ""
    code: str = ""  # the lines of a diff that end at the one commented on
    commit: str = ""  # with `line`, where to find the code that GitLab does not send
    line: int = 0
    left_out: str = ""  # why it is no evidence: bots, replies or outsiders


def _field(item: Json, name: str, kind: type = str, *, is_needed: bool = True) -> object:
    if (value := item.get(name)) is None and not is_needed:
        return kind()
    if type(value) is not kind:
        raise NoComment(f"A comment's `{name}` is missing or of the wrong type. Save the API's answer unchanged.")
    return value


def _text(item: Json, name: str, *, is_needed: bool = False) -> str:
    text = str(_field(item, name, is_needed=is_needed))
    return _UNSTORABLE.sub("\ufffd", text).replace("\r\n", "\n")


def _number(item: Json, name: str, *, is_needed: bool = True) -> int:
    if isinstance(value := item.get(name), str) and value.isascii() and value.isdecimal() and len(value) < 20:
        return int(value)
    return int(str(_field(item, name, int, is_needed=is_needed)))


def _part(item: Json, name: str) -> Json:
    """Returns a nested object, or {} for null: a deleted user, or the position of a comment that is on no line."""
    part = _field(item, name, dict, is_needed=False)
    return part if isinstance(part, dict) else {}


def _day(item: Json) -> str:
    if not (written := _text(item, "created_at")):
        return ""
    try:
        moment = datetime.fromisoformat(written)
        return (moment.astimezone(UTC) if moment.tzinfo else moment).date().isoformat()
    except (ValueError, OverflowError):
        raise NoComment("A comment's `created_at` is not an ISO 8601 time. Save the API's answer unchanged.") from None


def _link(url: str) -> str:
    if not re.fullmatch(r"https?://\S{1,400}", url):
        raise NoComment("A comment's link is not a web address. Save the API's answer unchanged.")
    return quote(url, "%/:?#&=@+~[]")


def last_lines(lines: list[str]) -> str:
    return "\n".join(line[:_MAX_LINE_CHARS] for line in lines[-CODE_LINES:] if not line.startswith("@@"))


def from_github(item: Json) -> Comment:
    user, url = _part(item, "user"), _link(_text(item, "html_url", is_needed=True))
    reasons = {
        "bots": user.get("type") == "Bot" or _BOT.search(_text(user, "login")),
        "replies": item.get("in_reply_to_id"),
        "outsiders": item.get("author_association") in _NO_STANDING,
    }
    return Comment(
        _number(item, "id"),
        url,
        _text(item, "pull_request_url") or url.partition("#")[0],
        _text(item, "body", is_needed=True)[:_MAX_TEXT_CHARS],
        _day(item),
        _text(item, "path"),
        last_lines(_text(item, "diff_hunk").rstrip("\n").split("\n")),
        left_out=next((reason for reason, holds in reasons.items() if holds), ""),
    )


def _gitlab_pull(note: Json, project_url: str) -> str:
    """Builds the address of a note's merge request.

    A saved note has no link: it gives only the host, in its author's address, and the project's number.
    """
    host = re.match(r"https?://([^/]+)", _text(_part(note, "author"), "web_url"))
    if note.get("noteable_iid") and project_url and (not host or urlsplit(project_url).netloc == host[1]):
        return f"{project_url}/-/merge_requests/{_number(note, 'noteable_iid')}"
    api = f"{host[0] if host else 'https://gitlab.com'}/api/v4"
    if note.get("noteable_iid") and note.get("project_id"):
        return f"{api}/projects/{_number(note, 'project_id')}/merge_requests/{_number(note, 'noteable_iid')}"
    return f"{api}/merge_requests/{_number(note, 'noteable_id' if note.get('noteable_id') else 'noteable_iid')}"


def from_gitlab(
    discussion: Json, project_url: str = "", pull: str = "", members: Container[object] | None = None
) -> Iterator[Comment]:
    """Reads a discussion's notes. Pass the merge request's address as `pull`, or else `project_url` if known."""
    notes = _field(discussion, "notes", list)
    if not (isinstance(notes, list) and all(isinstance(note, dict) for note in notes)):
        raise NoComment("A discussion's `notes` are not objects. Save the API's answer unchanged.")
    for at, note in enumerate(note for note in notes if not note.get("system")):
        if not (_text(note, "noteable_type") or "Merge").startswith("Merge"):
            raise NoComment(f"It holds discussions that are not on a merge request. {_RIGHT_ENDPOINTS}")
        author, position, pull = _part(note, "author"), _part(note, "position"), pull or _gitlab_pull(note, project_url)
        reasons = {
            "bots": author.get("bot") or _BOT.search(_text(author, "username")),
            "replies": at,
            "outsiders": members is not None and _text(author, "username") not in members,
        }
        yield Comment(
            _number(note, "id"),
            _link(f"{pull}#note_{_number(note, 'id')}"),
            pull,
            _text(note, "body", is_needed=True)[:_MAX_TEXT_CHARS],
            _day(note),
            _text(position, "new_path"),
            commit=_text(position, "head_sha"),
            line=_number(position, "new_line", is_needed=False),
            left_out=next((reason for reason, holds in reasons.items() if holds), ""),
        )


def code_at(file_text: str, line: int) -> str:
    """The lines up to `line`, formatted as a diff in which only that line is added."""
    lines = file_text.replace("\r\n", "\n").split("\n")
    if not 0 < line <= len(lines):
        return ""
    return last_lines([*(f" {text}" for text in lines[max(line - CODE_LINES, 0) : line - 1]), f"+{lines[line - 1]}"])


def error_in(answer: object) -> str:
    """The message of an API's error object, or empty."""
    said = (
        answer.get("message") or answer.get("error_description") or answer.get("error")
        if isinstance(answer, dict)
        else ""
    )
    return " ".join("".join(filter(str.isprintable, str(said or "")[:300])).split())


def from_either(item: object, project_url: str) -> list[Comment]:
    if not isinstance(item, dict):
        raise NoComment(f"It holds plain values where comments should be. {_RIGHT_ENDPOINTS}")
    if "notes" in item:
        return list(from_gitlab(item, project_url))
    if "diff_hunk" in item or {"pull_request_url", "path"} <= item.keys():
        return [from_github(item)]
    if not item.keys() & {"id", "sha"} and (said := error_in(item)):  # a commit has a `message` too
        raise NoComment(f'It holds an API\'s error: "{said}". Fix that, and save it again.')
    what = next((what for name, what in _OTHER_ITEMS.items() if name in item), "other JSON")
    raise NoComment(f"It holds {what}, and not review comments. {_RIGHT_ENDPOINTS}")
