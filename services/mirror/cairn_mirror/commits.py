"""Builds commits in memory, from the trees of the folders that they touch."""

import stat
from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from dulwich.objects import Blob, Commit, ObjectID, ShaFile, Tree

from cairn_core.memory_files import document_id, document_name, exported_path, files_folder, render_document
from cairn_core.scopes import scope_folder
from cairn_mirror import policy

_COMMITTER = "Cairn <cairn@cairn.invalid>"
_FILE_MODE = stat.S_IFREG | 0o644


def _tree(content: bytes) -> Tree:
    tree = Tree()
    tree.set_raw_string(content)
    return tree


def _file_of(tree: Tree, memory_id: str) -> bytes | None:
    mark = memory_id.encode()
    return next(
        (name for name in tree if mark in name and document_id(name.decode(errors="replace")) == memory_id), None
    )


class Commits:
    """A run of commits on top of `head`. `trees` must hold every existing folder on the way to a change,
    and `files` the bytes of the events' files, by hash."""

    def __init__(self, head: str, trees: Mapping[str, bytes], files: Mapping[str, bytes]) -> None:
        self._files = {sha256: Blob.from_string(data) for sha256, data in files.items()}
        self.head = head
        self.objects: dict[bytes, ShaFile] = {}
        self.changed_trees: dict[str, bytes] = {}  # empty for a folder that is gone
        self._trees = {folder: _tree(content) for folder, content in trees.items()}

    def add_event(self, event: policy.Event) -> None:
        """A purge commits even where it finds no file, so that it cannot be overtaken by a slow earlier push.

        Whatever can fail comes before the first change, so an event that fails leaves no trace.
        """
        folder = policy.memory_folder(event)
        tree = self._tree_of(folder)
        name = _file_of(tree, event.memory_id)
        if event.memory:
            name = name or document_name(event.memory).encode()  # a new title keeps the first name
        author, message = policy.author(event), policy.message(event, (name or b"").decode())
        files_id = None
        if name and event.memory:
            fields = {key: value for key, value in event.memory.items() if key not in policy.UNMIRRORED_FIELDS}
            blob = Blob.from_string(render_document(fields).encode())
            files = {exported_path(file["path"]): file for file in event.files if file["sha256"] in self._files}
            files_id = self._files_tree(files) if files else None
            self.objects[blob.id] = blob
            tree[name] = (_FILE_MODE, blob.id)
        elif name:
            del tree[name]
        beside = files_folder((name or b"").decode()).encode()
        if files_id:
            tree[beside] = (stat.S_IFDIR, files_id)
        elif beside in tree:
            del tree[beside]
        self._commit(folder, author, event.at, message)

    def remove_scope(self, scope: str, at: datetime) -> None:
        folder = scope_folder(scope)
        tree = self._tree_of(folder)
        for name in [name for name in tree if policy.SHARD.fullmatch(name.decode(errors="replace"))]:
            del tree[name]
            shard = f"{folder}/{name.decode()}"
            self._trees.pop(shard, None)
            self.changed_trees[shard] = b""
        self._commit(folder, _COMMITTER, at, f"Delete the scope {scope}\n")

    def _files_tree(self, files: Mapping[str, Mapping[str, Any]]) -> ObjectID:
        """Builds the tree of a memory's files, which are keyed by path."""
        tree = Tree()
        folders: defaultdict[str, dict[str, Mapping[str, Any]]] = defaultdict(dict)
        for path, file in files.items():
            name, _, below = path.partition("/")
            if below:
                folders[name][below] = file
            else:
                blob = self.objects[self._files[file["sha256"]].id] = self._files[file["sha256"]]
                tree[name.encode()] = (_FILE_MODE | (0o111 if file.get("executable") else 0), blob.id)
        for name, inside in folders.items():
            tree[name.encode()] = (stat.S_IFDIR, self._files_tree(inside))
        self.objects[tree.id] = tree
        return tree.id

    def _tree_of(self, folder: str) -> Tree:
        return self._trees.setdefault(folder, Tree())

    def _seal(self, folder: str) -> ObjectID:
        tree = self._tree_of(folder)
        content = self.changed_trees[folder] = tree.as_raw_string()
        if content or not folder:
            self.objects[tree.id] = _tree(content)  # a copy, since the next commit changes this one
        return tree.id

    def _commit(self, changed_folder: str, author: str, at: datetime, message: str) -> None:
        for folder in reversed(policy.folders_down_to(changed_folder)[1:]):
            above, _, name = folder.rpartition("/")
            parent, tree_id = self._tree_of(above), self._seal(folder)
            if self.changed_trees[folder]:
                parent[name.encode()] = (stat.S_IFDIR, tree_id)
            elif name.encode() in parent:
                del parent[name.encode()]
        commit = Commit()
        commit.tree = self._seal("")
        commit.parents = [ObjectID(self.head.encode())] if self.head else []
        commit.author, commit.committer = author.encode(), _COMMITTER.encode()
        commit.author_time = commit.commit_time = int(at.timestamp())
        commit.author_timezone = commit.commit_timezone = 0
        commit.message = message.encode()
        self.objects[commit.id] = commit
        self.head = commit.id.decode()
