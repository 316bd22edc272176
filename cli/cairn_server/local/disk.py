"""The room on a data folder's disk.

PostgreSQL stops when its write-ahead log finds none, and needs some to start again. So Cairn refuses writes a little
earlier, and keeps some room in a file, which no other program can take, to give back when PostgreSQL needs it.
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
        """The bytes that are free and that are reserved, and how many of each there should be."""
        total, _, free = shutil.disk_usage(self._folder)
        reserved = self._reserve.stat().st_size if self._reserve.exists() else 0
        return free, reserved, min(20 * _MB, total // 8), min(48 * _MB, total // 6)

    def is_full(self) -> bool:
        with suppress(OSError):  # the folder may have been moved
            free, reserved, to_be_free, to_be_reserved = self._measure()
            return free + reserved < to_be_free + to_be_reserved
        return False

    def tend_reserve(self) -> None:
        """Gives it back in slices, since whatever filled the disk may take those too. A segment is kept for a start."""
        with suppress(OSError):
            free, reserved, to_be_free, to_be_reserved = self._measure()
            if free < _MB // 2 and reserved >= _SEGMENT + _MB:
                os.truncate(self._reserve, reserved - _MB)
            elif (missing := min(to_be_reserved - reserved, free - to_be_free)) > 0:
                with self._reserve.open("ab") as file:
                    file.write(bytes(missing))

    def release_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)
