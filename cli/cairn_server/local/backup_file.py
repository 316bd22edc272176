"""Backs a data folder's database up to one file, and restores it.

The file is in pg_dump's format, which any machine and any later PostgreSQL can read.
"""

import asyncio
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from cairn_core.data_folder import DataFolder
from cairn_core.errors import SetupError
from cairn_db import erasure, scrubbing
from cairn_db.database import open_as_owner
from cairn_db.operator import recovery
from cairn_db.upgrade.migrate import migrate
from cairn_server.local.postgres import Postgres, borrowed_postgres, owned_postgres
from cairn_server.local.programs import postgres_programs


def _run(failing: str, program: str, *arguments: str) -> bytes:
    command = [str(postgres_programs() / program), *arguments]
    # The user's PG* variables are meant for some other server.
    ran = subprocess.run(command, env={"LC_ALL": "C"}, capture_output=True, check=False)
    if ran.returncode:
        cause = ran.stderr.decode(errors="replace").strip().partition("\n")[0]  # later lines can quote a row
        raise SetupError(f"{failing} ({cause}).")
    return ran.stdout


def write(url: str, file: Path) -> None:
    """Writes the backup. The file appears whole or not at all, and only its owner can read it."""
    if os.path.lexists(file):
        raise SetupError(f"{file} already exists: choose another name.")
    try:
        with tempfile.TemporaryDirectory(prefix=".cairn-backup-", dir=file.parent) as beside:
            partial = Path(beside, "partial")
            partial.touch(mode=0o600)
            _run("The backup failed", "pg_dump", "--format=custom", "--dbname", url, f"--file={partial}")
            partial.rename(file)
    except OSError as failure:
        raise SetupError(f"Cannot write {file}: {failure.strerror}.") from None


@contextmanager
def _former_database(place: str) -> Iterator[str]:
    """The URL of a data folder's database, or the URL that was given."""
    if "://" in place or ("=" in place and not Path(place).is_dir()):
        yield place
    elif (folder := DataFolder.at(Path(place))).postgres.exists():
        with borrowed_postgres(folder) as url:
            yield url
    else:
        raise SetupError(f"There is no Cairn in {folder.path}.")


async def after_restore(url: str, former: str | None) -> recovery.Repeated:
    """Ends all credentials, then repeats the removals that `former`, a data folder or a URL, has recorded.

    The credentials end first, so they stay ended even if the rest fails.
    """
    async with open_as_owner(url) as db:
        await recovery.after_restore(db)
        if not former:
            return recovery.Repeated(obstacle="No former database was named.")
        try:
            with _former_database(former) as former_url:
                return await recovery.catch_up(db, former_url)
        except SetupError as obstacle:
            return recovery.Repeated(obstacle=str(obstacle))


async def _bring_up_to_date(url: str, former: str | None) -> recovery.Repeated:
    await migrate(url)
    repeated = await after_restore(url, former)
    async with open_as_owner(url) as db:
        await erasure.finish(db)
        await scrubbing.scrub(db, patience_s=600, only_if_due=True)
    return repeated


def _load(file: Path, folder: DataFolder, former: str | None) -> recovery.Repeated:
    source = str(file.absolute())
    if b" TABLE DATA cairn migrations " not in _run(f"{file} is not a Cairn backup", "pg_restore", "--list", source):
        raise SetupError(f"{file} is not a Cairn backup: it is a dump of some other database.")
    with owned_postgres(folder) as url:
        asyncio.run(recovery.prepare_for_dump(url))
        _run(f"{file} is damaged, and nothing was changed", "pg_restore", "--single-transaction", "-d", url, source)
        _run("The restore failed", "vacuumdb", "--analyze", "--dbname", url)
        return asyncio.run(_bring_up_to_date(url, former))


def restore(
    file: Path, folder: DataFolder, former: str | None, *, may_replace: bool
) -> tuple[Path | None, recovery.Repeated]:
    """Builds the database in a side folder, and moves it in once it is complete.

    Also returns where the replaced data went, if there was any.
    """
    with folder.claimed():
        if folder.postgres.exists() and not may_replace:
            raise SetupError(f"{folder.path} already holds a Cairn: choose another --data, or add --replace.")
        staging, aside = DataFolder(folder.path / "restoring"), None
        try:
            Postgres(staging).stop()  # a restore that was killed leaves its server running
            shutil.rmtree(staging.path)
            repeated = _load(file, staging, former or (str(folder.path) if folder.postgres.exists() else None))
            if folder.postgres.exists():
                Postgres(folder).stop()
                aside = DataFolder(folder.path / f"before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}")
                aside.path.mkdir(mode=0o700)
                folder.postgres.rename(aside.postgres)
            staging.postgres.rename(folder.postgres)
        finally:
            shutil.rmtree(staging.path, ignore_errors=True)
        return aside.path if aside else None, repeated
