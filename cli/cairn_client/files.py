"""Reading and writing the user's files."""

import os
import stat
from pathlib import Path

from cairn_core.errors import SetupError

_MAX_BYTES = 256 * 1024 * 1024


class BadFile(SetupError):
    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(f"{shown(path)}: {cause}")
        self.path, self.cause = path, cause


def repository_of(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if os.path.lexists(above / ".git")), None)


def is_submodule(root: Path) -> bool:
    """Whether the repository above lists it as one."""
    if not (outer := repository_of(root.parent)) or outer == root:
        return False
    listed = (line.partition("=") for line in read_if_there(outer / ".gitmodules").splitlines())
    return any(key.strip() == "path" and outer / path.strip().strip('"') == root for key, _, path in listed)


def project_root() -> Path:
    return repository_of(Path.cwd()) or Path.cwd()


def shown(path: Path) -> str:
    """The path for a message: relative to the current folder, if it is inside it."""
    return os.fsencode(path).decode(errors="replace").removeprefix(f"{Path.cwd()}{os.sep}")


def read_text(path: Path) -> str:
    """Reads UTF-8. It drops a BOM, and keeps the line ends as they are."""
    try:
        facts = path.stat()
        if not stat.S_ISREG(facts.st_mode):
            raise BadFile(path, "It is not a regular file.")
        if facts.st_size > _MAX_BYTES:
            raise BadFile(path, f"It is larger than {_MAX_BYTES >> 20} MiB.")
        text = path.read_bytes().decode("utf-8-sig")
    except OSError as failure:
        raise BadFile(path, f"{failure.strerror}.") from None
    except UnicodeDecodeError as failure:
        line = failure.object.count(b"\n", 0, failure.start) + 1
        raise BadFile(path, f"Line {line} is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise BadFile(path, "It holds NUL bytes, so it is binary or UTF-16. Save the file as UTF-8.")
    return text


def read_if_there(path: Path) -> str:
    return read_text(path) if os.path.exists(path) else ""  # noqa: PTH110 (Path.exists raises on a closed folder)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def line_end_of(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"


def write_text(path: Path, text: str, private: bool = False) -> None:
    """Writes the whole file or nothing. A link stays a link, and the file keeps its permissions."""
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}.part")
    try:
        if target.exists() and not target.is_file():
            raise BadFile(path, "It is not a regular file.")
        target.parent.mkdir(parents=True, exist_ok=True)
        partial.touch(mode=0o600 if private else 0o666)
        try:
            if target.exists() and not private:
                partial.chmod(stat.S_IMODE(target.stat().st_mode))
            partial.write_bytes(text.encode())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as failure:
        raise BadFile(path, f"Cannot write it: {failure.strerror}.") from None
