"""The files that this process has open, which a user's function may go on writing."""

import os
from contextlib import suppress
from pathlib import Path


def status_of(path: Path) -> os.stat_result | None:
    try:
        return path.lstat()
    except (OSError, ValueError):
        return None


def open_files() -> set[tuple[int, int]]:
    """The device and inode of each. Windows does not say."""
    found = set()
    with suppress(OSError):
        for number in os.listdir("/dev/fd"):
            with suppress(OSError):
                status = os.fstat(int(number))
                found.add((status.st_dev, status.st_ino))
    return found
