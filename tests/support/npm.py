"""npm packages that tests need, fetched once for each user, and run with Node from conda-forge."""

import fcntl
import os
import re
import subprocess
from pathlib import Path

from cairn_runtime.settings import CacheSettings
from tests.support.programs import program


def node_environment():
    return os.environ | {"PATH": f"{Path(program('node')).parent}{os.pathsep}{os.environ['PATH']}"}


def node_modules(*packages):
    """Takes pinned names, such as `axe-core@4.10.0`, and returns the node_modules folder that holds them."""
    folder = CacheSettings().cache_dir / "test-npm" / re.sub(r"[^\w.]+", "-", " ".join(packages)).strip("-")
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "install.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            install = ["npm", "install", "--prefix", folder, "--no-audit", "--no-fund", "--ignore-scripts", *packages]
            subprocess.run(install, env=node_environment(), check=True)
            (folder / "complete").touch()
    return folder / "node_modules"
