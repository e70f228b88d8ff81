"""Replaces one of the user's files in a single step, and only if it is still what was expected."""

import ctypes
import hashlib
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

STAGED = ".pleach-staged"

_CURRENT_FOLDER = -100
_NO_REPLACE, _EXCHANGE = 1, 2


def fingerprint(path: Path) -> str | None:
    """What Git would see of a file. None for a folder, or for nothing."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return f"link {os.readlink(path)}"
    if not stat.S_ISREG(mode):
        return None if stat.S_ISDIR(mode) else "special"
    with path.open("rb") as file:
        return f"{mode & 0o100} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def copy(source: Path, target: Path) -> None:
    """Without its time, so that build tools and editors notice the change."""
    shutil.copyfile(source, target, follow_symlinks=False)
    if not source.is_symlink():
        target.chmod(source.stat().st_mode & 0o777)


def swap(target: Path, expected: str | None, new: Path | None) -> bool:
    """Puts `new`, or nothing, at `target`. False if someone else has written there meanwhile."""
    staged = target.with_name(STAGED)
    try:
        if new is None:
            if fingerprint(target) != expected:
                return False
            target.rename(staged)
            return fingerprint(staged) == expected or _put_back(staged, target)
        _stage(new, staged, target)
        if fingerprint(target) != expected:
            return False
        if not _rename(staged, target, _EXCHANGE if expected else _NO_REPLACE):
            staged.replace(target)  # This file system cannot do better than the look just above.
        elif expected and fingerprint(staged) != expected:
            return _put_back(staged, target)
        return True
    except FileExistsError:
        return False
    finally:
        with suppress(OSError):
            staged.unlink()


def _put_back(came_out: Path, target: Path) -> bool:
    came_out.replace(target)
    return False


def _stage(new: Path, staged: Path, target: Path) -> None:
    missing = [folder for folder in target.parents if not folder.exists()]
    neighbour = next(place for place in (target, *target.parents) if os.path.lexists(place)).lstat()
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.is_dir() and not target.is_symlink():
        for folder, _, _ in os.walk(target, topdown=False):
            os.rmdir(folder)
    copy(new, staged)
    if not staged.is_symlink():
        with staged.open("rb") as file:
            os.fsync(file.fileno())
    # Root in a container often works on a checkout that belongs to someone else.
    for made in (*missing, staged) if os.geteuid() == 0 else ():
        with suppress(OSError):
            os.lchown(made, neighbour.st_uid, neighbour.st_gid)


def _rename(source: Path, target: Path, flag: int) -> bool:
    """Linux's `renameat2`. False where the system or the file system lacks it."""
    call = getattr(ctypes.CDLL(None, use_errno=True), "renameat2", None)
    paths = _CURRENT_FOLDER, os.fsencode(source), _CURRENT_FOLDER, os.fsencode(target)
    if call and call(*paths, flag) == 0:
        return True
    if flag == _NO_REPLACE and os.path.lexists(target):
        raise FileExistsError(target)
    return False
