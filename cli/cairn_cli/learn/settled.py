"""Hides a theme that was proposed, rejected or dismissed, until it has new comments."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from cairn_cli.learn.comments import Comment
from cairn_cli.learn.local_store import LocalStore
from cairn_cli.learn.themes import Theme
from cairn_cli.output import Json


def _now() -> str:
    return datetime.now(UTC).isoformat()


def first_read(comments: Iterable[Comment], store: LocalStore) -> dict[str, str]:
    """When this machine first read each comment, by its link."""
    known, now = store.all("first read"), _now()
    store.put("first read", new := {comment.url: now for comment in comments if comment.url not in known})
    return known | new


def dismiss(theme: Json, store: LocalStore) -> None:
    links = [comment["url"] for comment in theme["comments"]]
    store.put("dismissed", {theme["id"]: {"id": "", "state": "dismissed", "links": links, "at": _now()}})


class Settled:
    """Past proposals and dismissals.

    Themes shift as comments arrive, so one is recognized by the comments that it shares with a record.
    """

    def __init__(self, proposals: Sequence[Json], store: LocalStore, read_at: Mapping[str, str]) -> None:
        self._records = [*proposals, *store.all("dismissed").values()]
        self._read_at = read_at
        self._citing = defaultdict(list)
        for at, record in enumerate(self._records):
            for link in record["links"]:
                self._citing[link].append(at)

    def _new_since(self, record: Json, theme: Theme) -> int:
        """Counts the theme's comments that were first read after the record was made."""
        cited, settled_at = set(record["links"]), datetime.fromisoformat(record["at"])
        others = (comment.url for comment in theme.comments if comment.url not in cited)
        return sum(datetime.fromisoformat(self._read_at[url]) > settled_at for url in others)

    def about(self, theme: Theme) -> list[Json]:
        """The records that match a theme, each with `id`, `state`, `at` and `new_comments`.

        The fewest new come first.
        """
        found = []
        for at, shared in Counter(at for comment in theme.comments for at in self._citing[comment.url]).items():
            record = self._records[at]
            new = self._new_since(record, theme)
            if 2 * shared >= min(len(record["links"]), len(theme.comments) - new):
                found.append({name: record[name] for name in ("id", "state", "at")} | {"new_comments": new})
        return sorted(found, key=lambda record: record["new_comments"])
