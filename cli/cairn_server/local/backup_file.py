"""A data folder's database as one file, in pg_dump's format, which any machine and later PostgreSQL can read."""

import asyncio
import os
import shutil
import subprocess
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from cairn_core.data_folder import DataFolder
from cairn_core.errors import SetupError
from cairn_db.database import open_as_owner
from cairn_db.operator import recovery
from cairn_db.upgrade.migrate import migrate
from cairn_server.local.postgres import Postgres, owned_postgres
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
    """The file appears whole or not at all, readable by its owner alone."""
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


async def _bring_up_to_date(url: str) -> None:
    await migrate(url)
    async with open_as_owner(url) as db:
        await recovery.after_restore(db)


def _load(file: Path, folder: DataFolder) -> None:
    source = str(file.absolute())
    if b" TABLE DATA cairn migrations " not in _run(f"{file} is not a Cairn backup", "pg_restore", "--list", source):
        raise SetupError(f"{file} is not a Cairn backup: it is a dump of some other database.")
    with owned_postgres(folder) as url:
        asyncio.run(recovery.prepare_for_dump(url))
        _run(f"{file} is damaged, and nothing was changed", "pg_restore", "--single-transaction", "-d", url, source)
        _run("The restore failed", "vacuumdb", "--analyze", "--dbname", url)
        asyncio.run(_bring_up_to_date(url))


def restore(file: Path, folder: DataFolder, *, may_replace: bool) -> Path | None:
    """Builds the database aside and moves it in when it is whole. Returns where the former one went, if any."""
    with folder.claimed():
        if folder.postgres.exists() and not may_replace:
            raise SetupError(f"{folder.path} already holds a Cairn: choose another --data, or add --replace.")
        staging, former = DataFolder(folder.path / "restoring"), None
        try:
            Postgres(staging).stop()  # a restore that was killed leaves its server running
            shutil.rmtree(staging.path)
            _load(file, staging)
            if folder.postgres.exists():
                Postgres(folder).stop()
                former = DataFolder(folder.path / f"before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}")
                former.path.mkdir(mode=0o700)
                folder.postgres.rename(former.postgres)
            staging.postgres.rename(folder.postgres)
        finally:
            shutil.rmtree(staging.path, ignore_errors=True)
        return former.path if former else None
