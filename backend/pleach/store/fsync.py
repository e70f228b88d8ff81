"""Makes writes survive a power cut. A file's content and its name in a folder are synced apart."""

import errno
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from pleach.store.blobs import write_whole

# It has gone, it is someone else's, or its file system has nothing to sync.
_NOTHING_TO_DO = {errno.ENOENT, errno.ENOTDIR, errno.EACCES, errno.EINVAL, errno.ENOTSUP}
# File systems keep times as coarse as this, in seconds.
_CLOCK_SLACK = 2


def sync(paths: Iterable[Path]) -> None:
    """Syncs each of these files and folders that exists. A link is synced with its folder."""
    if sys.platform == "win32":  # It cannot open a folder, and NTFS logs changes to names itself.
        return
    for path in dict.fromkeys(paths):
        try:
            if not path.is_symlink():
                handle = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
                try:
                    os.fsync(handle)
                finally:
                    os.close(handle)
        except OSError as error:
            if error.errno not in _NOTHING_TO_DO:
                raise


def write_durably(path: Path, data: bytes) -> None:
    write_whole(path, data)
    sync([path.parent])


def remove_durably(path: Path) -> None:
    path.unlink(missing_ok=True)
    sync([path.parent])


def sync_changed(top: Path, since: float) -> None:
    """Syncs what another program has written under `top` since that time, and the folders of it."""
    for folder, _, names in os.walk(top, topdown=False):
        places = (*(Path(folder, name) for name in names), Path(folder))
        if changed := [place for place in places if _changed(place, since - _CLOCK_SLACK)]:
            sync([*changed, Path(folder)])


def _changed(path: Path, since: float) -> bool:
    try:
        return path.lstat().st_ctime >= since and (path.is_file() or path.is_dir())
    except FileNotFoundError:
        return False
