"""How much memory a process takes. Linux only."""

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def peak_mb(pid: int) -> float:
    """The most that it has held so far, or 0 once it has ended. `ru_maxrss` would count its parent's memory too."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def wait_for_peak_mb(process: subprocess.Popen[bytes]) -> float:
    """Waits until the process has ended. If it failed, so does the benchmark."""
    most = 0.0
    while process.poll() is None:
        most = max(most, peak_mb(process.pid))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
    if process.returncode:
        sys.exit(f"{process.args!r} failed.")
    return most
