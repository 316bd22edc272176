"""Fetches PostgreSQL and pgvector from conda-forge, once for each user."""

import asyncio
import fcntl
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from cairn_core.errors import SetupError
from cairn_runtime.settings import CacheSettings
from cairn_server.process import load_settings

_PACKAGES = ("postgresql 17.*", "pgvector >=0.8")
# Under root the server runs as an unprivileged user, who cannot reach root's home.
_ROOTS_CACHE = Path("/var/cache/cairn")


async def install_from_conda_forge(packages: Sequence[str], prefix: Path, downloads: Path) -> None:
    import rattler

    gateway = rattler.Gateway(cache_dir=downloads / "index")
    records = await rattler.solve(
        ["conda-forge"], packages, gateway=gateway, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())


def postgres_programs() -> Path:
    """The folder that holds `postgres` and `initdb`."""
    settings = load_settings(CacheSettings)
    is_default = "cache_dir" not in settings.model_fields_set
    cache = (_ROOTS_CACHE if os.geteuid() == 0 and is_default else settings.cache_dir).absolute()
    prefix = cache / "postgresql-17"
    if (prefix / "complete").exists():
        return prefix / "bin"
    umask = os.umask(0o022)
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with (cache / "install.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (prefix / "complete").exists():
                print("Downloading PostgreSQL 17 from conda-forge, once…", file=sys.stderr)
                shutil.rmtree(prefix, ignore_errors=True)
                asyncio.run(install_from_conda_forge(_PACKAGES, prefix, cache / "downloads"))
                (prefix / "complete").touch()
    except Exception as failure:
        cause = (str(failure).strip().splitlines() or [type(failure).__name__])[0].rstrip(".")
        raise SetupError(
            f"Could not download PostgreSQL into {cache} ({cause}): check the network, "
            "or set CAIRN_DATABASE_URL to use a server of your own."
        ) from None
    finally:
        os.umask(umask)
    return prefix / "bin"
