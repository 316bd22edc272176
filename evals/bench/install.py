"""The client's install against the server's, from wheels fetched beforehand, so that no network is timed."""

import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

_ROOT = Path(__file__).parents[2]


def _pip(*arguments: object) -> None:
    command = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *map(str, arguments)]
    subprocess.run(command, check=True)


def _install(name: str, source: Path, folder: Path) -> tuple[float, float]:
    """Seconds and megabytes."""
    wheels, place = folder / f"{name}-wheels", folder / name
    _pip("wheel", "--constraint", _ROOT / "constraints.txt", "--wheel-dir", wheels, source)
    venv.create(place, symlinks=True)
    started = time.perf_counter()
    _pip("--python", place, "install", "--no-index", "--find-links", wheels, name)
    seconds = time.perf_counter() - started
    return seconds, sum(path.lstat().st_size for path in place.rglob("*")) / 1e6


def run() -> None:
    with tempfile.TemporaryDirectory() as folder:
        client = _install("cairn-client", _ROOT / "client", Path(folder))
        server = _install("cairn", _ROOT, Path(folder))
    print("| Install | Client | Server | Ratio | Target |\n|---|---|---|---|---|")
    for unit, light, full in zip(("Seconds", "MB on disk"), client, server, strict=True):
        print(f"| {unit} | {light:.1f} | {full:.1f} | {light / full:.2f} | at most 0.2 |")
