"""Brings this machine's copy of a repository's comments up to date. Each page is kept as it arrives."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from functools import cached_property, lru_cache
from urllib.parse import quote, urlencode

from cairn_cli.learn.api import Api, HostError, NotShown
from cairn_cli.learn.comments import Comment, NoComment, code_at, from_github, from_gitlab
from cairn_cli.learn.local_store import LocalStore
from cairn_cli.learn.progress import Progress
from cairn_cli.learn.repositories import Repository
from cairn_cli.output import Json, counted
from cairn_core.errors import InvalidArgument
from cairn_core.times import parse_time

MAX_COMMENTS = 25_000  # that are grouped, and that one run fetches: the newest
_TIME = "%Y-%m-%dT%H:%M:%SZ"


class _GitLab:
    def __init__(self, api: Api, repository: Repository, store: LocalStore, remarks: list[str]) -> None:
        self._api, self._repository, self._store, self._remarks = api, repository, store, remarks
        self._file = lru_cache(32)(self._fetch_file)

    def _all(self, path: str) -> Iterator[Json]:
        for page in self._api.pages(f"{self._repository.api_url}/{path}?per_page=100"):
            yield from page.items

    @cached_property
    def _members(self) -> set[object] | None:
        with suppress(NotShown):
            if members := {str(member.get("username")) for member in self._all("members/all")}:
                return set(members)
        self._remarks.append("GitLab did not show the project's members, so outsiders' comments count too.")
        return None

    def _fetch_file(self, commit: str, path: str) -> str:
        url = f"{self._repository.api_url}/repository/files/{quote(path, safe='')}/raw?{urlencode({'ref': commit})}"
        with suppress(NotShown):  # a commit that was pushed over may be gone
            return self._api.get(url).body.decode(errors="replace")
        return ""

    def _with_code(self, comment: Comment) -> Comment:
        if comment.left_out or not (comment.commit and comment.line):
            return comment
        return replace(comment, code=code_at(self._file(comment.commit, comment.path), comment.line))

    def comments_of(self, request: Json) -> list[Comment]:
        """Fetches a merge request's comments. Returns an empty list if it has not changed since it was read."""
        if type(number := request.get("iid")) is not int:
            raise NoComment("A merge request has no `iid`.")
        pull = str(request.get("web_url") or f"{self._repository.url}/-/merge_requests/{number}")
        changed = {"at": request.get("updated_at"), "notes": request.get("user_notes_count")}
        if changed["notes"] == 0 or self._store.get("merge request", pull) == changed:
            return []
        members = self._members
        comments: list[Comment] = []
        with suppress(NotShown):  # it was deleted a moment ago
            for discussion in self._all(f"merge_requests/{number}/discussions"):
                comments += map(self._with_code, from_gitlab(discussion, pull=pull, members=members))
            self._store.keep_comments(self._repository.url, comments)
            self._store.put("merge request", {pull: changed})
        return comments


def _updated(item: Json) -> str:
    with suppress(InvalidArgument):
        if moment := parse_time("updated_at", str(item.get("updated_at"))):
            return moment.strftime(_TIME)
    return ""


def _read_pass(
    api: Api, store: LocalStore, source: str, url: str, mark: Json, read: Callable[[Json], list[Comment]]
) -> None:
    """Reads every page from `url` on, and saves a mark after each.

    If the pass is cut short, the mark says where to go on. Otherwise it says what the next run may skip. Items come in
    order of creation, so an edit during the pass does not move them.
    """
    kept = 0
    progress = Progress(f"Reading {source}")
    for page in api.pages(url):
        comments = [comment for item in page.items for comment in progress.counting(read(item))]
        store.keep_comments(source, comments)
        kept += sum(not comment.left_out for comment in comments)
        mark["newest"] = max([mark.get("newest", ""), *map(_updated, page.items)])
        with suppress(ValueError):
            mark.setdefault("began", parsedate_to_datetime(page.date).strftime(_TIME))
        if not page.next_url or kept >= MAX_COMMENTS:
            since = min(str(mark["newest"]), str(mark.get("began", mark["newest"])))
            store.put("repository", {source: {"since": since or mark.get("since")}})
            break
        store.put("repository", {source: mark | {"next": page.next_url}})
    progress.end()


def fetch(repository: Repository, store: LocalStore, remarks: list[str]) -> list[Comment]:
    api, source = Api(repository), repository.url
    if repository.kind == "GitHub":
        url, since_name = f"{repository.api_url}/pulls/comments?sort=created&direction=desc&per_page=100", "since"
        read: Callable[[Json], list[Comment]] = lambda item: [from_github(item)]  # noqa: E731
    else:
        url = f"{repository.api_url}/merge_requests?state=all&order_by=created_at&sort=desc&per_page=100"
        since_name, read = "updated_after", _GitLab(api, repository, store, remarks).comments_of
    try:
        if (mark := store.get("repository", source) or {}).get("next"):
            with suppress(NotShown):  # the link has gone stale
                _read_pass(api, store, source, mark["next"], mark, read)
        since = (store.get("repository", source) or {}).get("since")
        url += f"&{urlencode({since_name: since})}" if since else ""
        _read_pass(api, store, source, url, {"since": since}, read)
    except NoComment as fault:
        raise HostError(f"{source} does not answer as {repository.kind} does. {fault}") from None
    except HostError as failure:
        if not (kept := len(store.comments(source))):
            raise
        raise HostError(
            f"{failure} Kept so far: {counted(kept, 'comment')}. The next run goes on from there."
        ) from None
    return store.comments(source)
