"""Chooses PostgreSQL's user when Cairn runs as root, since PostgreSQL refuses to be root.

Any process with the same user id could read the files and use the socket. So PostgreSQL gets an id that no account,
group or process has. The folder's owner records that id, and no account is added to the machine.
"""

import grp
import os
import pwd
import secrets
from contextlib import suppress
from pathlib import Path

from cairn_core.errors import SetupError

# systemd leaves these unassigned, `useradd` stops below them, and a container with 65,536 ids has them.
_IDS = range(60706, 61184)


def _has_name(number: int) -> bool:
    for look_up in (pwd.getpwuid, grp.getgrgid):
        with suppress(KeyError):
            look_up(number)
            return True
    return False


def _unused_id() -> int:
    running = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            running.add(process.stat().st_uid)
    if unused := [number for number in _IDS if number not in running and not _has_name(number)]:
        return secrets.choice(unused)
    raise SetupError(f"The user ids {_IDS[0]} to {_IDS[-1]} are all taken: run Cairn as a user other than root.")


def _chown(path: Path, user: int, group: int) -> None:
    try:
        os.chown(path, user, group, follow_symlinks=False)
    except OSError as failure:
        raise SetupError(
            f"Cannot give {path} to PostgreSQL's user ({failure.strerror}): run Cairn as a user other than root."
        ) from None


def lend_for_initdb(empty: Path) -> None:
    """Lets `nobody` run initdb, which needs a user that has a name.

    The parent folder must be closed to others. initdb also gets a group of its own, so the other processes of `nobody`
    can neither trace it nor reach the folder through /proc.
    """
    if os.geteuid() == 0:
        _chown(empty, pwd.getpwnam("nobody").pw_uid, _unused_id())


def hand_over(data: Path, sockets: Path) -> None:
    if os.geteuid() != 0:
        return
    number = data.stat().st_uid
    if number not in _IDS or _has_name(number):
        number = _unused_id()
        for path in (*data.rglob("*"), data.resolve()):  # the top last, so that an interrupted run starts again
            _chown(path, number, number)
    _chown(sockets, number, number)
