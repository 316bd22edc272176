"""What `cairn learn` keeps on this machine, in one private SQLite file."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import platformdirs

from cairn_cli.learn.comments import Comment
from cairn_client.files import BadFile

_TABLE = "CREATE TABLE IF NOT EXISTS kept (kind TEXT, key TEXT, value TEXT, PRIMARY KEY (kind, key))"


class LocalStore:
    """JSON values, by kind and key. Each write is committed at once."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def get(self, kind: str, key: str) -> Any:
        row = self._database.execute("SELECT value FROM kept WHERE kind = ? AND key = ?", (kind, key)).fetchone()
        return json.loads(row[0]) if row else None

    def all(self, kind: str) -> dict[str, Any]:
        rows = self._database.execute("SELECT key, value FROM kept WHERE kind = ?", (kind,))
        return {key: json.loads(value) for key, value in rows}

    def put(self, kind: str, values: Mapping[str, object]) -> None:
        with self._database:
            rows = ((kind, key, json.dumps(value)) for key, value in values.items())
            self._database.executemany("REPLACE INTO kept VALUES (?, ?, ?)", rows)

    def comments(self, source: str) -> list[Comment]:
        return [Comment(**fields) for fields in self.all(f"comments of {source}").values()]

    def keep_comments(self, source: str, comments: Iterable[Comment]) -> None:
        self.put(f"comments of {source}", {str(comment.id): asdict(comment) for comment in comments})


@contextmanager
def opened() -> Iterator[LocalStore]:
    path = Path(platformdirs.user_state_dir("cairn")) / "learn" / "comments.db"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    except OSError as failure:
        raise BadFile(path, f"Cannot write it: {failure.strerror}.") from None
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute(_TABLE)
            yield LocalStore(database)
    except sqlite3.DatabaseError as failure:
        raise BadFile(
            path, f"Cannot use it: {failure}. Without it, comments are read again and dismissals end."
        ) from None
