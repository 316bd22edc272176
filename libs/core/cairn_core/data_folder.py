"""The data folder. Whoever can reach it is the operator."""

import fcntl
import json
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import platformdirs

from cairn_core.errors import SetupError


def try_lock(file: IO[str]) -> bool:
    """The kernel frees such a lock when its last holder dies, so it never goes stale as a pid file does."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@dataclass(frozen=True)
class DataFolder:
    path: Path

    @classmethod
    def at(cls, path: Path | None) -> "DataFolder":
        return cls((path or platformdirs.user_data_path("cairn")).expanduser().absolute())

    @property
    def postgres(self) -> Path:
        return self.path / "postgres"

    def open_lock(self, name: str) -> IO[str]:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            return (self.path / f"{name}.lock").open("a")
        except OSError as failure:
            raise SetupError(f"Cannot use {self.path} as the data folder: {failure.strerror}.") from None

    @contextmanager
    def claimed(self) -> Iterator[None]:
        with self.open_lock("up") as lock:
            if not try_lock(lock):
                raise SetupError(f"Cairn is already running on {self.path}: stop it, or choose another --data.")
            yield

    def _write(self, name: str, text: str) -> None:
        partial = self.path / f"{name}.part"
        partial.touch(mode=0o600)
        partial.write_text(text)
        partial.replace(self.path / name)

    def key(self) -> bytes:
        """The secret from which the services' database passwords are derived. If it is lost, new ones are made."""
        path = self.path / "key"
        if not path.exists() or not path.stat().st_size:
            self._write("key", secrets.token_hex(32))
        return path.read_bytes()

    def save_urls(self, urls: dict[str, str]) -> None:
        self._write("urls.json", json.dumps(urls))

    def urls(self) -> dict[str, str]:
        """The addresses that the last `cairn up` on this folder used."""
        path = self.path / "urls.json"
        return dict(json.loads(path.read_text() or "{}")) if path.exists() else {}
