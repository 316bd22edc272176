"""Which project, server, credential and scope a hook works for, and where it keeps their files."""

# ruff: noqa: PTH100, PTH103, PTH105, PTH108, PTH109, PTH116, PTH118, PTH120, PTH123, PTH204

import json
import os
import time
import zlib

from cairn_core.user_folders import user_folder

_SETTINGS = ("CAIRN_URL", "CAIRN_TOKEN", "CAIRN_SCOPE", "CAIRN_DATA")


def digest(value: object) -> str:
    """A short checksum for names and keys. It is not secure, but hashlib is slow to load."""
    data = json.dumps(value).encode()
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]):08x}"


def state_path(*parts: str) -> str:
    return os.path.join(user_folder("state"), *parts)


def open_private(path: str, flags: int) -> int:
    """An opener for `open`."""
    os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    return os.open(path, flags, 0o600)


def replace_file(path: str, text: str, dated: float = 0) -> None:
    with open(partial := f"{path}.{os.getpid()}.part", "w", opener=open_private) as file:
        file.write(text)
    if dated:
        os.utime(partial, (dated, dated))
    os.replace(partial, path)


def files_in(folder: str) -> list[os.DirEntry[str]]:
    try:
        return sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        return []


def remove_file(path: str | os.DirEntry[str], older_than_s: float = 0) -> bool:
    """Returns False if the file is too new, cannot be removed, or was already removed by another hook."""
    try:
        if older_than_s and os.path.getmtime(path) > time.time() - older_than_s:
            return False
        os.unlink(path)
    except OSError:
        return False
    return True


def account_of(url: str) -> str:
    from cairn_client.configuration import credential_name

    return digest([url, credential_name(url)])


def _stamp(path: str) -> list[int] | None:
    try:
        facts = os.stat(path)
    except OSError:
        return None
    return [facts.st_mtime_ns, facts.st_size]


def _memo_path(folder: str, project_folder: str) -> str:
    """Where `Place.find` saves its result. The name depends on all that it reads, so any change gives a new file."""
    config = os.path.join(user_folder("config"), "client")
    inputs: list[object] = [folder, project_folder, *map(os.environ.get, _SETTINGS)]
    inputs += [_stamp(os.path.join(config, name)) for name in ("connections.json", "sign-ins.json")]
    for above in {folder: None, project_folder: None}:
        while above != os.path.dirname(above):
            inputs += [_stamp(os.path.join(above, ".cairn.toml")), os.path.lexists(os.path.join(above, ".git"))]
            above = os.path.dirname(above)
    return state_path("places", digest(inputs))


class Place:
    def __init__(self, root: str, scope: str, account: str) -> None:
        self.root, self.scope = root, scope
        self.account = account  # a digest of the server's URL and the credential

    @property
    def rules_path(self) -> str:
        return state_path("accounts", self.account, f"rules-{digest(self.scope.strip(' /').lower())}.jsonl")

    @classmethod
    def find(cls, folder: str, project_folder: str, scope: str = "") -> "Place":
        """Also changes the working folder to the project, so that other code finds the same server and files."""
        from contextlib import suppress

        from cairn_client.configuration import bound_root, find_scope, find_url, is_bound
        from cairn_client.files import project_root

        project_folder = os.path.abspath(project_folder)
        with suppress(OSError, ValueError):
            os.chdir(folder)
        if not is_bound():  # the agent may have left its project for a while
            here = os.getcwd()
            with suppress(OSError, ValueError):
                os.chdir(project_folder)
            if not is_bound():
                os.chdir(here)
        if (root := bound_root()) != project_root():
            os.chdir(root)
        place = cls(str(root), find_scope(scope), account_of(find_url()))
        with suppress(OSError, ValueError):
            replace_file(
                _memo_path(folder, project_folder), json.dumps([os.getcwd(), place.root, find_scope(), place.account])
            )
        return place

    @classmethod
    def remembered(cls, folder: str, project_folder: str) -> "Place":
        """The saved result of `find`, if there is one. `find` takes about as long as Python takes to start."""
        try:
            with open(_memo_path(folder, os.path.abspath(project_folder))) as file:
                working_folder, root, scope, account = json.load(file)
            os.chdir(working_folder)
            return cls(root, scope, account)
        except (OSError, ValueError, TypeError):
            return cls.find(folder, project_folder)
