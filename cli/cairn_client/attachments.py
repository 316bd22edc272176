"""Uploads a memory's files from a folder, and downloads them into one."""

import base64
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any

from cairn_client.files import BadFile
from cairn_client.protocol import Unreachable
from cairn_client.results import Json
from cairn_client.transport import Server
from cairn_core.attachments import (
    MAX_BYTES,
    MAX_FILES,
    PART_BYTES,
    LocalFile,
    decoded,
    require_room,
    require_safe_paths,
    require_storable_files,
)

_HASHES_A_CALL = 2000
# What tools leave in a folder, and nobody wrote.
LITTER = frozenset({".git", ".DS_Store", "Thumbs.db", "__pycache__", "node_modules", ".venv", ".pytest_cache"})


def read_file(path: Path, name: str) -> LocalFile:
    try:
        facts = path.lstat()
        if stat.S_ISLNK(facts.st_mode):
            raise BadFile(path, "It is a link, and a memory holds only real files. Put a copy in its place.")
        if not stat.S_ISREG(facts.st_mode):
            raise BadFile(path, "It is not a regular file.")
        if facts.st_size > MAX_BYTES:
            raise BadFile(path, f"It has {facts.st_size:,} bytes; the limit is {MAX_BYTES >> 20} MiB for one memory.")
        return LocalFile(name, path.read_bytes(), os.name != "nt" and bool(facts.st_mode & stat.S_IXUSR))
    except OSError as failure:
        raise BadFile(path, f"{failure.strerror}.") from None


def paths_in(folder: Path, left_out: Collection[Path] = ()) -> Iterator[Path]:
    """The folder's files and links, at any depth."""
    try:
        for path in sorted(folder.iterdir()):
            if path.name not in LITTER and not path.name.startswith("._") and path not in left_out:
                yield from paths_in(path, left_out) if path.is_dir() and not path.is_symlink() else [path]
    except OSError as failure:
        raise BadFile(folder, f"{failure.strerror}.") from None


def read_folder(folder: Path, left_out: Collection[Path] = ()) -> list[LocalFile]:
    """Raises BadFile or InvalidArgument, with the file's name, if a memory cannot hold it."""
    files: list[LocalFile] = []
    for path in paths_in(folder, left_out):
        if len(files) == MAX_FILES:
            raise BadFile(folder, f"It has over {MAX_FILES} files, which is the limit for one memory.")
        files.append(read_file(path, path.relative_to(folder).as_posix()))
        require_room({file.path: len(file.data) for file in files})
    require_safe_paths(file.path for file in files)
    return files


def write_folder(folder: Path, entries: Sequence[Mapping[str, Any]], held: Mapping[str, bytes]) -> None:
    """Writes the files into a new or empty folder. No file is overwritten."""
    require_safe_paths(entry["path"] for entry in entries)
    for entry in entries:
        path = folder / entry["path"]
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o777 if entry.get("executable") else 0o666, exist_ok=False)
            path.write_bytes(held[entry["sha256"]])
        except OSError as failure:
            raise BadFile(path, f"Cannot write it: {failure.strerror}.") from None


def _requests(files: Iterable[LocalFile]) -> Iterator[list[Json]]:
    parts: list[Json] = []
    room = PART_BYTES
    for file in files:
        for offset in range(0, len(file.data) or 1, PART_BYTES):
            data = file.data[offset : offset + PART_BYTES]
            if len(data) > room or len(parts) == MAX_FILES:
                yield parts
                parts, room = [], PART_BYTES
            whole = {"path": file.path, "sha256": file.sha256, "size": len(file.data)}
            parts.append(whole | {"offset": offset, "base64": base64.b64encode(data).decode()})
            room -= len(data)
    if parts:
        yield parts


def send_missing(server: Server, files: Iterable[LocalFile]) -> None:
    """Uploads file contents for any number of memories. The server keeps the latest 100 MiB for an hour."""
    hashes = list(by_hash := {file.sha256: file for file in files})
    for start in range(0, len(hashes), _HASHES_A_CALL):
        missing = server.call("file_missing", sha256=hashes[start : start + _HASHES_A_CALL])["sha256"]
        for parts in _requests(by_hash[each] for each in missing):
            server.call("file_upload", parts=parts)


def upload(server: Server, files: Sequence[LocalFile]) -> list[Json]:
    """Sends one memory's files, and returns the `files` of a write."""
    entries = [file.entry for file in files]
    require_storable_files(entries)
    send_missing(server, files)
    return entries


def uploaded(server: Server, files: Path | str | Sequence[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """The `files` of a write, from a folder or from a list whose contents may be too large for one request."""
    if isinstance(files, Path | str):
        return list(upload(server, read_folder(Path(files))))
    kept, given = [], []
    for file in files:
        if file.get("text") or file.get("base64"):
            data = file["text"].encode() if file.get("text") else decoded(file["path"], file["base64"])
            given.append(LocalFile(file["path"], data, bool(file.get("executable"))))
        else:
            kept.append(file)
    return [*kept, *upload(server, given)]


def fetch(server: Server, entries: Iterable[Mapping[str, Any]]) -> dict[str, bytes]:
    """The bytes of any number of memories' files, by hash."""
    wanted = list(dict.fromkeys(entry["sha256"] for entry in entries))
    held: dict[str, bytes] = {}
    begun = bytearray()
    while asked := wanted[len(held) : len(held) + _HASHES_A_CALL]:
        before = len(held), len(begun)
        for expected, part in zip(
            asked, server.call("file_read", sha256=asked, offset=len(begun))["parts"], strict=False
        ):
            begun += base64.b64decode(part["base64"])
            if len(begun) >= min(part["size"], MAX_BYTES):
                if sha256(begun).hexdigest() != expected:
                    raise Unreachable(f"{server.url} sent a file that does not match its hash.")
                held[expected], begun = bytes(begun), bytearray()
        if (len(held), len(begun)) == before:
            raise Unreachable(f"{server.url} did not send a file that it lists.")
    return held
