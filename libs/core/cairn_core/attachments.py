"""The files of a memory: their limits, and the paths that are safe on every system."""

import base64
import posixpath
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any
from urllib.parse import unquote

from cairn_core.errors import InvalidArgument, require_at_most

MAX_FILES = 200
MAX_BYTES = 20 * 1024 * 1024  # of one revision's files together
SEARCHED_BYTES = 1024 * 1024  # of its text files, as the SQL function searched_bytes has it
PART_BYTES = 1024 * 1024  # of an upload: as base64, it fits a request

IMAGE_TYPES = {
    **{f".{name}": f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "avif")},
    ".jpg": "image/jpeg",
    ".svg": "image/svg+xml",
}

_IMAGE_START = re.compile(
    rb"(?P<png>\x89PNG)|(?P<jpeg>\xff\xd8\xff)|(?P<gif>GIF8[79]a)|(?P<webp>RIFF....WEBP)|(?P<avif>....ftypavi[fs])"
    rb"|(?P<svg>(?:\xef\xbb\xbf)?\s*+(?=<).{0,2000}?<svg\b)",
    re.DOTALL,
)
_MAX_PATH_BYTES = 500
_MAX_NAME_BYTES = 255
_UNSEEN = ("Cc", "Cf", "Cs", "Zl", "Zp")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_ADDRESS = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")


@dataclass(frozen=True)
class LocalFile:
    """A file with its bytes."""

    path: str
    data: bytes
    executable: bool = False

    @cached_property
    def sha256(self) -> str:
        return sha256(self.data).hexdigest()

    @property
    def entry(self) -> dict[str, Any]:
        """As a revision lists it."""
        mode = {"executable": True} if self.executable else {}
        return {"path": self.path, "size": len(self.data), "sha256": self.sha256} | mode


def as_text(data: bytes) -> str | None:
    """Decodes a text file, or returns None for a binary one. Encoding the text gives the same bytes again."""
    try:
        return None if b"\0" in data else data.decode()
    except UnicodeDecodeError:
        return None


def image_type(data: bytes) -> str | None:
    """Tells an image's media type by its first bytes, whatever its name."""
    found = _IMAGE_START.match(data)
    return IMAGE_TYPES[f".{found.lastgroup}"] if found else None


def refusal(path: str, cause: str) -> InvalidArgument:
    shown = "".join("?" if unicodedata.category(c) in _UNSEEN else c for c in path[:_MAX_PATH_BYTES])
    return InvalidArgument(f"The file `{shown}` {cause}.", field="files", path=shown)


def decoded(path: str, encoded: str) -> bytes:
    try:
        return base64.b64decode("".join(encoded.split()), validate=True)
    except ValueError:
        raise refusal(path, "has a `base64` that is not valid") from None


def _require_safe(path: str) -> None:
    names = path.split("/")
    if any(unicodedata.category(c) in _UNSEEN for c in path[:_MAX_PATH_BYTES]):
        raise refusal(path, "has a control character or an invisible one in its name")
    if len(path.encode(errors="replace")) > _MAX_PATH_BYTES or max(len(n.encode()) for n in names) > _MAX_NAME_BYTES:
        raise refusal(path, f"has a path of over {_MAX_PATH_BYTES} bytes, or a name of over {_MAX_NAME_BYTES}")
    if "\\" in path or ":" in path:
        raise refusal(path, "has a backslash or a colon in its name, with which it could leave the folder on Windows")
    if not all(name.strip(". ") for name in names):
        raise refusal(path, "needs a plain path inside the folder, such as scripts/run.py")
    if any(name.lower().rstrip(". ") in (".git", "git~1") for name in names):
        raise refusal(path, "is part of a git repository's own data")


def require_safe_paths(paths: Iterable[str]) -> None:
    """Refuses a path that leaves the folder, and two paths that would be one file on macOS or Windows."""
    taken: dict[str, tuple[str, bool]] = {}
    for path in paths:
        _require_safe(path)
        names = path.split("/")
        for depth in range(1, len(names) + 1):
            spelt, is_file = "/".join(names[:depth]), depth == len(names)
            folded = unicodedata.normalize("NFD", spelt).casefold()
            if folded in taken:
                other, other_is_file = taken[folded]
                if other != spelt:
                    raise refusal(path, f"has a name that differs from `{other}` only in case or in how it is encoded")
                if is_file and other_is_file:
                    raise refusal(path, "is given twice")
                if is_file or other_is_file:
                    raise refusal(path, f"needs `{spelt}` to be both a file and a folder")
            taken[folded] = spelt, is_file


def require_room(sizes: Mapping[str, int]) -> None:
    """Refuses too many files, or too many bytes. `sizes` maps each path to its size."""
    require_at_most("files", len(sizes), MAX_FILES, "files")
    if (total := sum(sizes.values())) > MAX_BYTES:
        largest = max(sizes, key=sizes.__getitem__)
        cause = f"has {sizes[largest]:,} bytes, of {total:,} in all; the limit is {MAX_BYTES >> 20} MiB for one memory"
        raise refusal(largest, cause)


def require_storable_files(files: Sequence[Mapping[str, Any]]) -> None:
    require_at_most("files", len(files), MAX_FILES, "files")
    require_safe_paths(file["path"] for file in files)
    require_room({file["path"]: file["size"] for file in files})
    for file in files:
        if not _SHA256.fullmatch(file["sha256"]):
            raise refusal(file["path"], "needs `text`, `base64`, or a `sha256` of 64 lower-case digits")


def stored_path(link: str) -> str | None:
    """Where a memory keeps the file that its text links to: `../img/a%20b.png` is `_up/img/a b.png`.

    None for an address on the web.
    """
    if _ADDRESS.match(link) or not (path := unquote(re.split("[?#]", link)[0])):
        return None
    names = posixpath.normpath(path).split("/")
    return "/".join({"..": "_up", "": "_root"}.get(name, name) for name in names)
