"""Decides how many processes a service runs. One Python process answers calls on only one core."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# The memory that one process needs. The other services keep one: their work is the model's threads, or in order.
PROCESS_BYTES = {"gateway": 2**28, "portal": 2**28, "search": 2**28, "identity": 2**29, "memory": 2**29}

_FEWEST_CONNECTIONS = 2


def _limits(root: Path, controller: str, *files: str) -> Iterator[list[int]]:
    """Finds the limits on this process's control group and its parents.

    In cgroup version 2, a line names no controller.
    """
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controller in controllers.split(","):
                for place in (Path(group.lstrip("/")), *Path(group.lstrip("/")).parents):
                    folder = root / "sys/fs/cgroup" / controller / place
                    with suppress(OSError, ValueError):  # no limit is "max", or no file
                        numbers = [int(word) for file in files for word in (folder / file).read_text().split()]
                        if numbers and min(numbers) > 0:
                            yield numbers


def given_cores(root: Path = Path("/")) -> int:
    if sys.platform != "linux":
        return 1
    quotas = [*_limits(root, "", "cpu.max"), *_limits(root, "cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([len(os.sched_getaffinity(0)), *(math.ceil(quota / period) for quota, period in quotas)])


def given_bytes(root: Path = Path("/")) -> int:
    limits = [*_limits(root, "", "memory.max"), *_limits(root, "memory", "memory.limit_in_bytes")]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *(limit for (limit,) in limits)])


def plan(service: str, cores: int, memory_bytes: int, connections: int | None) -> tuple[int, str]:
    """Returns the number of processes. If that is fewer than the cores, it also returns what would allow more."""
    if service not in PROCESS_BYTES:
        return 1, ""
    if sys.platform != "linux":  # elsewhere, a port's connections all go to one process
        return 1, "Linux" if cores > 1 else ""
    needs = {f"{cores * PROCESS_BYTES[service] // 2**20:,} MiB of memory": memory_bytes // PROCESS_BYTES[service]}
    if connections:
        needs[f"CAIRN_DATABASE_CONNECTIONS={cores * _FEWEST_CONNECTIONS}"] = connections // _FEWEST_CONNECTIONS
    lacking = " and ".join(need for need, allowed in needs.items() if max(allowed, 1) < cores)
    return max(1, min(cores, *needs.values())), lacking
