"""The record of which skills were written into a project.

It is kept in git's folder, so it moves with the checkout and is never cloned.
"""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cairn_cli.hooks.place import digest, open_private, replace_file, state_path
from cairn_cli.output import Json
from cairn_cli.skills.git_view import git_folder
from cairn_client.files import BadFile, repository_of


def ledger_path(base: Path) -> Path:
    private = Path(state_path("skills", f"{digest(str(base))}.json"))
    if private.exists() or not (root := repository_of(base)):
        return private
    return git_folder(root) / "cairn" / f"skills-{digest(str(base.relative_to(root)))}.json"


class Ledger:
    def __init__(self, saved: Json) -> None:
        self.scope: str = saved.get("scope", "")  # of the last `cairn skills sync`
        self.bound: str = saved.get("bound", "")  # the project's own scope at that time
        self.version: str = saved.get("version", "")
        self.listed: dict[str, Json] = saved.get("listed", {})  # the server's skills at that version, by name
        self.written: dict[str, Json] = saved.get("written", {})  # by path from the base folder
        self.coming: dict[str, Json] = saved.get("coming", {})  # the same for those that are about to be

    @classmethod
    def read(cls, path: Path) -> "Ledger":
        try:
            return cls(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return cls({})
        except (ValueError, AttributeError):
            raise BadFile(path, "It is damaged. Delete it and the synced skills, and sync again.") from None

    def save(self, path: Path) -> None:
        replace_file(str(path), json.dumps(vars(self)))


@contextmanager
def locked(path: Path) -> Iterator[Ledger]:
    """Waits for any other sync of the project."""
    with open(path.with_suffix(".lock"), "w", opener=open_private) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield Ledger.read(path)
