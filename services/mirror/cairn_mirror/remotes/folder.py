"""A bare repository on this machine."""

import os
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from dulwich.client import LocalGitClient
from dulwich.file import FileLocked
from dulwich.objects import ZERO_SHA, ObjectID, ShaFile
from dulwich.refs import HEADREF
from dulwich.repo import Repo

from cairn_core.errors import Unavailable
from cairn_mirror.remotes.protocol import BRANCH, Remote

_LOOSE_OBJECTS = 100  # as git does: a pack for each small push would slow every later read
_STALE_LOCK_S = 15.0


@dataclass(frozen=True)
class FolderRemote(Remote):
    path: str

    def push(self, base: str, head: str, objects: Sequence[ShaFile]) -> str:
        """Pushes to the folder. dulwich's own local push is not used, since it moves a branch that is checked out.

        Neither runs hooks.
        """
        with Repo(self.path) as repo:
            names, checked_out = repo.refs.follow(HEADREF)
            if not repo.bare and BRANCH in names:
                raise Unavailable("`main` is checked out there. Use a bare repository: git init --bare.")
            if (found := (repo.refs.follow(BRANCH)[1] or b"").decode()) != base:
                return found
            try:
                if len(objects) > _LOOSE_OBJECTS:
                    repo.object_store.add_objects([(each, None) for each in objects])
                else:
                    for each in objects:
                        repo.object_store.add_object(each)
                if repo.bare and checked_out is None and BRANCH not in names:
                    repo.refs.set_symbolic_ref(HEADREF, BRANCH)  # or a clone would come out empty
                repo.refs.set_if_equals(BRANCH, ObjectID(base.encode()) or ZERO_SHA, ObjectID(head.encode()))
            except FileLocked as locked:
                lock = Path(os.fsdecode(locked.lockfilename))
                if time.time() - lock.stat().st_mtime > _STALE_LOCK_S:  # a writer was killed while it held it
                    lock.unlink()
                raise Unavailable(f"Another writer holds {lock}.") from None
            return (repo.refs.follow(BRANCH)[1] or b"").decode()


def folder_remote(path: str) -> Remote:
    return FolderRemote(lambda: nullcontext((LocalGitClient(), path)), path)
