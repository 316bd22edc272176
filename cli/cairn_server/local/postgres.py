"""The private PostgreSQL of a data folder. It listens only on a socket that no other user can reach.

The server inherits the lock file `postgres.lock`. While that is held, the server is alive and ours, even
if the Cairn that started it was killed. Once it is free, a pid file is stale, whoever has that pid now.
"""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from psycopg.conninfo import make_conninfo

from cairn_core.data_folder import DataFolder, try_lock
from cairn_core.errors import SetupError
from cairn_runtime.replica import this
from cairn_server.local import database_user
from cairn_server.local.disk import Disk
from cairn_server.local.programs import postgres_programs

_POLL_S = 0.02
_WATCH_S = 0.1
_PATIENCE_S = 600  # recovery after a crash can be long
_SETTINGS = {
    "listen_addresses": "",
    "shared_buffers": "512MB",  # touched only as the data grows
    "max_wal_size": "2GB",
    "wal_recycle": "off",  # a recycled segment of the log would keep purged text
    "wal_level": "minimal",  # rewriting a table then needs no room for a second copy in the log
    "max_wal_senders": "0",
    "max_replication_slots": "0",  # or each checkpoint makes a file, and stops the server if the disk is full
    "autovacuum_naptime": "5s",
    "log_min_error_statement": "panic",  # these two keep memory text out of the log
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


def _launch(program: str, data: Path, arguments: list[str], log: Path, **options: Any) -> "subprocess.Popen[bytes]":
    """Under root, it runs as the owner of `data`."""
    location = str(data)
    if os.geteuid() == 0:
        options |= {"user": data.stat().st_uid, "group": data.stat().st_gid, "extra_groups": []}
        location = "/proc/self/cwd"  # which works even where the folders above are closed to that user
    command = [str(postgres_programs() / program), "-D", location, *arguments]
    try:
        with log.open("ab") as output:
            return subprocess.Popen(
                command,
                cwd=data,
                env={"LC_ALL": "C", "TZ": "UTC", "PATH": os.defpath},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C must stop the services first
                **options,
            )
    except PermissionError:
        raise SetupError(
            f"PostgreSQL's user cannot run {command[0]}: set CAIRN_CACHE_DIR to a folder that all users can read."
        ) from None


class Postgres:
    def __init__(self, folder: DataFolder) -> None:
        self._folder = folder
        self._log = folder.path / "postgres.log"
        self._pid_file = folder.postgres / "postmaster.pid"
        self._child: subprocess.Popen[bytes] | None = None
        self._ready: tuple[int, str] | None = None
        self.url = ""

    def _failure(self) -> SetupError:
        if Disk(self._folder).is_full():  # and so the log may lack the cause
            return SetupError(f"PostgreSQL did not start: the disk of {self._folder.path} is full, so make room.")
        lines = self._log.read_text(errors="replace").strip().splitlines()[-10:] or [""]
        cause = next((line for line in reversed(lines) if "FATAL" in line or "error" in line), lines[-1])
        return SetupError(f"PostgreSQL did not start ({cause.strip()}): see {self._log}.")

    def _initialize(self) -> None:
        closed = self._folder.path / "postgres.new"
        shutil.rmtree(closed, ignore_errors=True)
        closed.mkdir(mode=0o700)
        fresh = closed / "data"  # moved when whole, so an interrupted run leaves no half
        fresh.mkdir(mode=0o700)
        database_user.lend_for_initdb(fresh)
        arguments = "-U cairn -A trust -E UTF8 --locale=C --locale-provider=builtin --builtin-locale=C.UTF-8 -k"
        if _launch("initdb", fresh, arguments.split(), self._log).wait():
            raise self._failure()
        fresh.rename(self._folder.postgres)
        closed.rmdir()

    def _spawn(self, alive: IO[str]) -> None:
        if (disk := Disk(self._folder)).is_full():
            disk.release_reserve()
        if not self._folder.postgres.exists():
            self._initialize()
        self._pid_file.unlink(missing_ok=True)
        self._folder.postgres.chmod(0o700)
        # A socket's path holds about 100 bytes. After a restart it is the same, since the services have its URL.
        sockets = Path(self._ready[1] if self._ready else tempfile.mkdtemp(prefix="cairn-", dir="/tmp"))
        (sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)
        database_user.hand_over(self._folder.postgres, sockets)
        arguments = [f"--{name}={value}" for name, value in _SETTINGS.items()] + ["-k", str(sockets)]
        self._child = _launch("postgres", self._folder.postgres, arguments, self._log, pass_fds=[alive.fileno()])

    def _when_ready(self) -> tuple[int, str] | None:
        """The server's pid and socket folder."""
        with suppress(FileNotFoundError):
            lines = self._pid_file.read_text().splitlines()
            if len(lines) >= 8 and lines[7].strip() == "ready":
                return int(lines[0]), lines[4]
        return None

    def start(self) -> bool:
        """Starts the server, or finds it running. Returns whether it started one."""
        if self._child and self._child.poll() is not None:
            self._child = None
        for _ in range(int(_PATIENCE_S / _POLL_S)):
            if self._child is None:
                with self._folder.open_lock("postgres") as alive:
                    if try_lock(alive):
                        self._spawn(alive)
            elif self._child.poll() is not None:
                raise self._failure()
            if ready := self._when_ready():
                self._ready = ready
                self.url = make_conninfo(host=ready[1], port=5432, user="cairn", dbname="postgres")
                return self._child is not None
            time.sleep(_POLL_S)
        raise self._failure()

    def stop(self, held_lock: IO[str] | None = None) -> None:
        """`held_lock` is postgres.lock as it was opened earlier, which still leads there if the folder has moved."""
        with held_lock or self._folder.open_lock("postgres") as alive:
            ready = self._when_ready() or self._ready
            child = self._child if self._child and self._child.poll() is None else None
            if not try_lock(alive) and (pid := child.pid if child else ready and ready[0]):
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGINT)  # a fast, clean shutdown
                fcntl.flock(alive, fcntl.LOCK_EX)
        if self._child:
            self._child.wait()
        if ready:
            with suppress(OSError):
                Path(ready[1]).rmdir()


@contextmanager
def _turn(start_lock: IO[str]) -> Iterator[None]:
    """One process at a time starts or stops the server."""
    fcntl.flock(start_lock, fcntl.LOCK_EX)
    try:
        yield
    finally:
        fcntl.flock(start_lock, fcntl.LOCK_UN)


@contextmanager
def owned_postgres(folder: DataFolder) -> Iterator[str]:
    """Yields its URL, and stops it afterwards, even if it was found running."""
    server = Postgres(folder)
    with folder.open_lock("start") as start_lock, folder.open_lock("postgres") as alive:
        try:
            with _turn(start_lock):
                server.start()
            yield server.url
        finally:
            with _turn(start_lock):
                server.stop(alive)


def _watch(folder: DataFolder, is_over: threading.Event) -> bool:
    """Tends the disk, and starts the server again if a full one stopped it. Returns whether the server was lost."""
    server, disk = Postgres(folder), Disk(folder)
    with folder.open_lock("start") as start_lock, folder.open_lock("postgres") as alive:
        with _turn(start_lock):
            server.start()  # finds it running
        while not is_over.wait(_WATCH_S):
            disk.tend_reserve()
            was_full, this.is_disk_full = this.is_disk_full, disk.is_full()
            if try_lock(alive):
                fcntl.flock(alive, fcntl.LOCK_UN)
                if not (was_full or this.is_disk_full):
                    return not is_over.is_set()
                try:
                    with _turn(start_lock):
                        server.start()
                except (SetupError, OSError):
                    this.is_disk_full = this.is_disk_full or disk.is_full()
                    is_over.wait(1)
    return False


@contextmanager
def stopping_if_lost(folder: DataFolder) -> Iterator[None]:
    """If the server exits for any cause but a full disk, this process gets SIGTERM, and the block says why."""
    is_over, is_lost = threading.Event(), threading.Event()

    def watch() -> None:
        if _watch(folder, is_over):
            is_lost.set()
            os.kill(os.getpid(), signal.SIGTERM)

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        is_over.set()
        watcher.join()
    if not folder.postgres.exists():
        print(
            f"{folder.path} was moved or deleted while Cairn ran: next time, name its place with --data.",
            file=sys.stderr,
        )
    if is_lost.is_set():
        raise SetupError(f"PostgreSQL stopped: see {folder.path / 'postgres.log'}.")


@contextmanager
def borrowed_postgres(folder: DataFolder) -> Iterator[str]:
    """Yields its URL, and leaves it as it was found."""
    server = Postgres(folder)
    with folder.open_lock("start") as start_lock, _turn(start_lock):
        if server.start():
            try:
                yield server.url
            finally:
                server.stop()
            return
    yield server.url
