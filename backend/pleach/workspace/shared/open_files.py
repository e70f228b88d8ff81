"""The files that this process has open, which a user's function may go on writing."""

import os
import stat
import subprocess
from contextlib import suppress
from pathlib import Path

from pleach.workspace.files.clone import clone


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


def copy_beside_locks(source: Path, target: Path) -> None:
    """Closing any descriptor of a file drops the process's locks on it, which SQLite relies on."""
    status = source.lstat()
    target.unlink(missing_ok=True)
    if not stat.S_ISREG(status.st_mode) or (status.st_dev, status.st_ino) not in open_files():
        clone(source, target)
    elif (said := subprocess.run(["cp", "-p", source, target], capture_output=True)).returncode:
        raise OSError(os.fsdecode(said.stderr).strip())
