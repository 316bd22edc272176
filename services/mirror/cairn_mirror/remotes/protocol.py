"""What the mirror asks of a remote, and how that is said in git's protocol."""

import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dulwich.client import GitClient
from dulwich.objects import Commit, ObjectID, ShaFile
from dulwich.pack import pack_objects_to_data
from dulwich.refs import Ref
from dulwich.repo import Repo

from cairn_core.errors import Unavailable
from cairn_core.memory_files import is_files_folder
from cairn_mirror import policy

BRANCH = Ref(b"refs/heads/main")


@dataclass(frozen=True)
class Snapshot:
    head: str
    trees: dict[str, bytes]
    reached: set[str]  # those of the commits asked about that are in its history


def _trees(repo: Repo, folder: str, tree_id: ObjectID) -> Iterator[tuple[str, bytes]]:
    """Yields the trees of the folders that Cairn could write to. Other folders stay as entries of their parents."""
    tree: Any = repo[tree_id]
    yield folder, tree.as_raw_string()
    for entry in tree.iteritems():
        name = entry.path.decode(errors="replace")
        if stat.S_ISDIR(entry.mode) and policy.OWN_FOLDER.fullmatch(name) and not is_files_folder(name):
            yield from _trees(repo, f"{folder}/{name}".lstrip("/"), entry.sha)


@dataclass(frozen=True)
class Remote:
    connect: Callable[[], AbstractContextManager[tuple[GitClient, Any]]]  # yields a client and its path

    def head(self) -> str:
        """The commit at `main`, or '' where there is no such branch."""
        with self.connect() as (client, path):
            return (client.get_refs(path, ref_prefix=[BRANCH]).refs.get(BRANCH) or b"").decode()

    def snapshot(self, scratch: Path | None, asked_about: Collection[str]) -> Snapshot:
        if not (head := self.head()):
            return Snapshot("", {}, set())
        head_id = ObjectID(head.encode())
        with _scratch_repo(scratch) as repo, self.connect() as (client, path):
            client.fetch(path, repo, lambda refs, depth=None: [head_id], depth=None if asked_about else 1)
            commit = repo[head_id]
            assert isinstance(commit, Commit)
            reached = {asked for asked in asked_about if ObjectID(asked.encode()) in repo.object_store}
            return Snapshot(head, dict(_trees(repo, "", commit.tree)), reached)

    def push(self, base: str, head: str, objects: Sequence[ShaFile]) -> str:
        """Moves `main` only if it is at `base`, which the server checks again.

        Returns the commit that `main` is now at.
        """
        found = base

        def update(refs: dict[Ref, ObjectID]) -> dict[Ref, ObjectID]:
            nonlocal found
            found = refs.get(BRANCH, b"").decode()
            return {BRANCH: ObjectID(head.encode())} if found == base else {}

        said = bytearray()  # a host gives its reason beside the protocol, and only "declined" in it
        with self.connect() as (client, path):
            result = client.send_pack(path, update, lambda *_, **__: pack_objects_to_data(objects), said.extend)
        if refusal := (result.ref_status or {}).get(BRANCH):
            raise Unavailable(f"The remote refused the push: {refusal}. {policy.hosts_words(bytes(said))}".strip())
        return head if found == base else found


@contextmanager
def _scratch_repo(scratch: Path | None) -> Iterator[Repo]:
    if scratch:
        scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="cairn-mirror-", dir=scratch) as folder, Repo.init_bare(folder) as repo:
        yield repo
