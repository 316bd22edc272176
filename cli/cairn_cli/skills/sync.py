"""Makes a project's skills match the server's list.

Everything is downloaded and staged first, and each folder is then replaced in one step. Run as a module, it finishes a
sync for which the start hook had no time.
"""

import os
import sys
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from cairn_cli.output import Json
from cairn_cli.skills import folders, git_view, places
from cairn_cli.skills.ledger import Ledger, ledger_path, locked
from cairn_client.files import BadFile
from cairn_client.transport import Server, Unreachable

EDITED, FOREIGN = "it has been edited", "Cairn did not write it"

_STAGING = ".cairn-staging"  # beside the skills' folder, where no client looks
_BATCH_BYTES = 32 * 1024 * 1024  # held in memory at once
_LISTINGS = 3


class Outcome:
    """What a sync did. Each skill is named by its path from the base folder."""

    def __init__(self) -> None:
        self.scope = ""
        self.listed: dict[str, Json] = {}  # by name
        self.added: list[str] = []
        self.updated: list[str] = []
        self.removed: list[str] = []
        self.unchanged: list[str] = []
        self.waiting: list[str] = []  # for the command
        self.kept: dict[str, str] = {}  # with the reason
        self.faults: list[str] = []


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def _checked(skill: Json) -> Json:
    """Checks a listed skill's paths, and adds its hash. `only_text` is None until its files have been read."""
    from cairn_core.attachments import require_storable_files
    from cairn_core.kinds.skills import folder_name

    require_storable_files(files := skill["files"])
    is_markdown = all(file["path"].lower().endswith((".md", ".markdown")) and not file["executable"] for file in files)
    manifest = sha256(ascii([(file["path"], file["sha256"], file["executable"]) for file in files]).encode())
    more = {"manifest": manifest.hexdigest(), "only_text": None if is_markdown else False}
    return skill | {"name": folder_name(skill["name"])} | more


def _batches(skills: Collection[Json]) -> Iterator[list[Json]]:
    batch, size = [], 0
    for skill in skills:
        batch.append(skill)
        if (size := size + sum(file["size"] for file in skill["files"])) > _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Sync:
    """One sync of one project.

    With `at_start`, as in the hook, it writes only skills that are plain text, and looks for the user's edits only in
    folders that it would change.
    """

    def __init__(self, base: Path, at_start: bool = False, dry_run: bool = False) -> None:
        self.base, self.at_start, self.dry_run = base, at_start, dry_run
        self.outcome = Outcome()
        self.has_listed = False
        self._ledger, self._path = Ledger({}), ledger_path(base)
        self._folders: set[str] = set()
        self._to_write: list[str] = []
        self._to_remove: list[str] = []
        self._is_dirty = False

    @contextmanager
    def _opened(self) -> Iterator[None]:
        try:
            with locked(self._path) as self._ledger:
                self._settle_interrupted()
                yield
                if self._is_dirty and not self.dry_run:
                    self._ledger.save(self._path)
        except OSError as failure:
            raise BadFile(Path(failure.filename or self.base), f"Cannot sync skills: {failure.strerror}.") from None

    def run(self, server: Server, scope: str, bound: str, wanted: Collection[str]) -> Outcome:
        """`bound` is the project's own scope. The hook reuses the last command's scope until `bound` changes."""
        with self._opened():
            ledger = self._ledger
            if not self.at_start:
                self._is_dirty |= (ledger.scope, ledger.bound) != (scope, bound)
                ledger.scope, ledger.bound = scope, bound
            self.outcome.scope = ledger.scope if ledger.scope and ledger.bound == bound else scope
            self._list(server)
            self.has_listed, self.outcome.listed = True, ledger.listed
            for folder in sorted({*wanted, *map(os.path.dirname, ledger.written)}):
                self._plan(folder, ledger.listed)
            self._carry_out(server)
        return self.outcome

    def clear(self, spared: Collection[str]) -> Outcome:
        """Removes the synced skills, except in the `spared` folders."""
        with self._opened():
            for folder in sorted(set(map(os.path.dirname, self._ledger.written)).difference(spared)):
                self._plan(folder, {})
            if not spared:
                self._ledger.version, self._ledger.listed, self._is_dirty = "", {}, True
            self._carry_out(None)
        return self.outcome

    def _settle_interrupted(self) -> None:
        for path, entry in self._ledger.coming.items():
            self._is_dirty = True
            if folders.is_as_described(self.base / path, entry):
                self._ledger.written[path] = entry
        self._ledger.coming = {}

    def _list(self, server: Server) -> None:
        ledger, call = self._ledger, server.call_once if self.at_start else server.call
        for _ in range(_LISTINGS):
            first = page = call("memory_skills", scope=self.outcome.scope, known=ledger.version)
            if first.get("unchanged"):
                return
            skills = list(page["results"])
            while page["version"] == first["version"] and (cursor := page.get("next_cursor")):
                page = call("memory_skills", scope=self.outcome.scope, cursor=cursor)
                skills += page["results"]
            if page["version"] == first["version"]:
                ledger.listed = {skill["name"]: skill for skill in map(_checked, skills)}
                ledger.version, self._is_dirty = first["version"], True
                return
        raise Unreachable("The skills kept changing while they were listed. Try again.")

    def _forget(self, path: str) -> None:
        self._is_dirty |= self._ledger.written.pop(path, None) is not None

    def _plan(self, folder: str, listed: dict[str, Json]) -> None:
        if places.is_behind_link(self.base, folder):
            self.outcome.faults.append(f"{folder} is a link, or is inside one, so nothing was synced there.")
            return
        self._folders.add(folder)
        written = self._ledger.written
        there = {name.lower() for name in os.listdir(self.base / folder)} if (self.base / folder).exists() else set()  # noqa: PTH208
        for name in sorted({*listed, *(name_of(path) for path in written if path.startswith(f"{folder}/"))}):
            path, skill = f"{folder}/{name}", listed.get(name)
            if name not in there:
                self._forget(path)
                self._to_write += [path] if skill else []
            elif not (entry := written.get(path)):
                self.outcome.kept[path] = FOREIGN
            elif not skill:
                self._to_remove.append(path)
            elif entry["manifest"] != skill["manifest"]:
                self._to_write.append(path)
            else:
                entry |= {"id": skill["id"], "revision": skill["revision"]}  # a promotion changes only these
                if self.at_start or folders.is_as_described(self.base / path, entry, trusts_times=True):
                    self.outcome.unchanged.append(path)
                else:
                    self.outcome.kept[path] = EDITED

    def _hold_back(self) -> None:
        """Leaves each skill that can run something to `cairn skills sync`.

        Its old revision stays on disk meanwhile, unless that is no longer approved.
        """
        for path in [path for path in self._to_write if self._ledger.listed[name_of(path)]["only_text"] is False]:
            self._to_write.remove(path)
            self.outcome.waiting.append(path)
            skill, old = self._ledger.listed[name_of(path)], self._ledger.written.get(path)
            if old and (old["id"] != skill["id"] or old["revision"] not in skill.get("approved_revisions", ())):
                self._to_remove.append(path)

    def _may_change(self, path: str) -> bool:
        if not os.path.lexists(target := self.base / path):
            return True
        entry = self._ledger.written.get(path)
        if not (entry and folders.is_as_described(target, entry)):
            self.outcome.kept[path] = EDITED if entry else FOREIGN
        return path not in self.outcome.kept

    def _spare_the_users_own(self) -> None:
        paths = [path for path in (*self._to_write, *self._to_remove) if self._may_change(path)]
        tracked = {folder: git_view.tracked_in(self.base / folder) for folder in set(map(os.path.dirname, paths))}
        for path in paths:
            if name_of(path) in tracked[path.rpartition("/")[0]]:
                self.outcome.kept[path] = "git tracks it"
                self._forget(path)
        self._to_write = [path for path in self._to_write if path not in self.outcome.kept]
        self._to_remove = [path for path in self._to_remove if path not in self.outcome.kept]

    def _staged(self, path: str) -> Path:
        staging = (self.base / path).parents[1] / _STAGING
        if not staging.exists():
            staging.mkdir(parents=True)
            (staging / ".gitignore").write_text("*\n")
        return staging / name_of(path)

    def _sweep(self) -> None:
        for folder in self._folders:
            if os.path.lexists(staging := (self.base / folder).with_name(_STAGING)):
                import shutil

                shutil.rmtree(staging) if staging.is_dir() and not staging.is_symlink() else staging.unlink()
                for empty in (self.base / folder, staging.parent):
                    with suppress(OSError):
                        empty.rmdir()

    def _stage(self, server: Server) -> None:
        from cairn_client.attachments import fetch, write_folder
        from cairn_core.attachments import LocalFile
        from cairn_core.kinds.skills import is_only_text

        paths: dict[str, list[str]] = {}
        for path in self._to_write:
            paths.setdefault(name_of(path), []).append(path)
        for batch in _batches([self._ledger.listed[name] for name in paths]):
            held = fetch(server, (file for skill in batch for file in skill["files"]))
            for skill in batch:
                if self.at_start:
                    files = [LocalFile(file["path"], held[file["sha256"]]) for file in skill["files"]]
                    skill["only_text"] = is_only_text(files)
                for path in paths[skill["name"]] if skill["only_text"] or not self.at_start else ():
                    write_folder(staged := self._staged(path), skill["files"], held)
                    entry = {name: skill[name] for name in ("id", "revision", "manifest")}
                    self._ledger.coming[path] = entry | folders.described(staged, [f["path"] for f in skill["files"]])

    def _names_in(self, folder: str) -> list[str]:
        return [name_of(path) for path in self._ledger.written | self._ledger.coming if path.startswith(f"{folder}/")]

    def _hide(self) -> None:
        for folder in self._folders:
            git_view.exclude(self.base / folder, self._names_in(folder))

    def _commit(self) -> None:
        """Each folder is checked once more, since the user may have edited it during the download."""
        ledger = self._ledger
        ledger.save(self._path)
        self._hide()
        for path, entry in ledger.coming.items():
            if self._may_change(path):
                (self.base / path).parent.mkdir(exist_ok=True)
                folders.put(self._staged(path), self.base / path)
                (self.outcome.updated if path in ledger.written else self.outcome.added).append(path)
                ledger.written[path] = entry
        for path in filter(self._may_change, self._to_remove):
            with suppress(FileNotFoundError):
                (self.base / path).rename(self._staged(path))
            self.outcome.removed.append(path)
            self._forget(path)
        ledger.coming, self._is_dirty = {}, True
        for folder in sorted(self._folders):
            if not git_view.overrule_gitignore(self.base / folder, self._names_in(folder)):
                self.outcome.faults.append(f"Git sees the synced skills. Add their names to {folder}/.gitignore.")

    def _carry_out(self, server: Server | None) -> None:
        if self.at_start:
            self._hold_back()
        self._spare_the_users_own()
        if self.dry_run:
            for path in self._to_write:
                (self.outcome.updated if path in self._ledger.written else self.outcome.added).append(path)
            self.outcome.removed = self._to_remove
            return
        self._sweep()
        try:
            if server and self._to_write:
                self._stage(server)
                self._is_dirty = True
            if self.at_start and self._is_dirty:
                self._hold_back()
                self._spare_the_users_own()
            if self._to_write or self._to_remove:
                self._commit()
        finally:
            self._sweep()
        if self._is_dirty or not self.at_start:
            self._hide()


if __name__ == "__main__":
    Sync(places.base_folder(), at_start=True).run(Server.configured(), sys.argv[1], sys.argv[1], sys.argv[2:])
