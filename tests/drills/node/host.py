"""What a node's programs would change on their host, if they could."""

import re
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

# Writable, but they count what the whole machine does.
_COUNTERS = re.compile(
    r"ns_last_pid|stat_refresh|usage|failcnt|peak|pressure|tasks$|cgroup\.(procs|threads)$|oom_control|max_sample_rate"
)


def own_cgroups():
    """For each hierarchy's mount point, the folder of this process's cgroup."""
    memberships = [line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().splitlines()]
    found = {}
    for line in Path("/proc/self/mounts").read_text().splitlines():
        _, point, kind, options, *_ = line.split()
        for names, path in memberships:
            if kind == "cgroup2" if not names else kind == "cgroup" and {*names.split(",")} <= {*options.split(",")}:
                found[Path(point)] = Path(point + path)
    return found


def _settings(files):
    for file in files:
        with suppress(OSError):  # some can only be written
            if file.stat().st_mode & stat.S_IWUSR and not _COUNTERS.search(file.name):
                yield str(file), file.read_text()


def host_state():
    """Of the cgroups, it holds those above this process: the others come and go with other programs."""
    state = dict(_settings([*Path("/proc/sys").rglob("*"), *Path("/sys/module").glob("*/parameters/*")]))
    for root, own in own_cgroups().items():
        for folder in (own, *own.parents):
            if folder.is_relative_to(root):
                state |= _settings(folder.iterdir())
        state |= {str(child): "a cgroup" for folder in (root, own) for child in folder.iterdir() if child.is_dir()}
    state |= {str(module): "loaded" for module in Path("/sys/module").iterdir()}
    state |= dict.fromkeys(Path("/proc/self/mounts").read_text().splitlines(), "mounted")
    for command in ("ip -brief address", "ip route", "nft --stateless list ruleset"):
        state[command] = subprocess.check_output(command.split(), text=True)
    return state


def changes(before, after):
    names = sorted(name for name in before | after if before.get(name) != after.get(name))
    return [f"{name}: {before.get(name)!r} became {after.get(name)!r}" for name in names]
