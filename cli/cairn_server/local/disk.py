"""Keeps some room free on a data folder's disk.

PostgreSQL stops when its write-ahead log has no room, and needs room to start again. So Cairn refuses writes a little
before the disk is full. It also holds some room in a file, where no other program can take it, and gives that back when
PostgreSQL needs it.
"""

import os
import shutil
from contextlib import suppress

from cairn_core.data_folder import DataFolder

_MB = 2**20
_SEGMENT = 17 * _MB  # of the log, and a little more


class Disk:
    def __init__(self, folder: DataFolder) -> None:
        self._folder, self._reserve = folder.path, folder.path / "reserve"

    def _measure(self) -> tuple[int, int, int, int]:
        """Returns the free bytes and the reserved bytes, and how many of each there should be."""
        total, _, free = shutil.disk_usage(self._folder)
        reserved = self._reserve.stat().st_size if self._reserve.exists() else 0
        return free, reserved, min(20 * _MB, total // 8), min(48 * _MB, total // 6)

    def is_full(self) -> bool:
        with suppress(OSError):  # the folder may have been moved
            free, reserved, to_be_free, to_be_reserved = self._measure()
            return free + reserved < to_be_free + to_be_reserved
        return False

    def tend_reserve(self) -> None:
        """Grows or shrinks the reserve.

        It is given back in slices, since whatever filled the disk may take those too. One log segment's worth is kept
        for a restart. After a restart, that much is taken back as soon as there is room.
        """
        with suppress(OSError):
            free, reserved, to_be_free, to_be_reserved = self._measure()
            for_a_restart = min(_SEGMENT - reserved, free - 4 * _MB)
            if free < _MB // 2 and reserved >= _SEGMENT + _MB:
                os.truncate(self._reserve, reserved - _MB)
            elif (missing := min(to_be_reserved - reserved, max(free - to_be_free, for_a_restart))) > 0:
                with self._reserve.open("ab") as file:
                    file.write(bytes(missing))

    def release_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)
