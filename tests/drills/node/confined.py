"""Runs a command in namespaces and cgroups of its own, and fails if the host is not the same afterwards.

python -m tests.drills.node.confined online|offline COMMAND…
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.drills.node.host import changes, host_state, own_cgroups

# The Debian package of each program.
NEEDED = {
    **{name: name for name in ("podman", "buildah", "runc", "debootstrap", "containerd", "catatonit")},
    "ip": "iproute2",
    "nft": "nftables",
    "/usr/lib/cni/ptp": "containernetworking-plugins",
}


def _remove(cgroup):
    deadline = time.monotonic() + 60
    while cgroup.exists():
        try:
            for folder, _, _ in os.walk(cgroup, topdown=False):
                Path(folder).rmdir()
        except OSError:  # its last processes are still ending
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _new_cgroup(cgroup, weight, stack):
    """Below the caller's, so that the caller's limits still hold."""
    cgroup.mkdir()
    stack.callback(_remove, cgroup)
    for name in ("cpuset.cpus", "cpuset.mems"):  # they start empty, which admits no process
        if (cgroup / name).exists():
            (cgroup / name).write_text((cgroup.parent / name).read_text())
    if (cgroup / "cpu.shares").exists():
        (cgroup / "cpu.shares").write_text(str(int(1024 * weight)))
    return cgroup


@contextmanager
def confined(network, command, name, weight=1, namespace=None, **streams):
    """Yields the process. Its cgroup weighs as `weight` processes. Offline, it joins `namespace`, or gets a new one."""
    with ExitStack() as stack:
        cgroups = {root: _new_cgroup(own / name, weight, stack) for root, own in own_cgroups().items()}

        def join():
            for cgroup in cgroups.values():
                (cgroup / "cgroup.procs").write_text("0")

        # When the first process of a PID namespace ends, the kernel ends all the others.
        unshare = ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc", "--cgroup", "--ipc", "--uts"]
        if network == "offline":
            unshare = ["nsenter", f"--net=/run/netns/{namespace}", *unshare] if namespace else [*unshare, "--net"]
        script = [Path(__file__).with_name("confine.sh"), network, *(f"{a}={b}" for a, b in cgroups.items())]
        process = stack.enter_context(subprocess.Popen([*unshare, *script, "--", *command], preexec_fn=join, **streams))
        stack.callback(process.kill)
        yield process


def main(network, *command):
    if lacking := [package for name, package in NEEDED.items() if not shutil.which(name)]:
        return f"This needs the system packages {', '.join(lacking)}."
    if os.geteuid() != 0 or Path("/sys/fs/cgroup/memory") not in own_cgroups():
        return "This needs root and cgroup v1. Under v2 it would have to change its parent's cgroup."
    before = host_state()
    # A cgroup ignores `nice`. This is the weight of sixteen processes, as nice as the caller.
    with confined(network, command, f"cairn-drill-{os.getpid()}", weight=16 / 1.25 ** os.nice(0)) as process:
        signal.signal(signal.SIGTERM, lambda *_: process.kill())
        status = process.wait()
    if changed := changes(before, host_state()):
        return "\n".join(["The host has changed:", *changed])
    print(f"The host is unchanged, in {len(before)} settings, cgroups, modules and mounts.")
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
