"""Replaces one of the user's files in a single step, and only if it is still what was expected."""

import ctypes
import hashlib
import os
import stat
import sys
from contextlib import suppress
from pathlib import Path

from pleach.workspace.files.clone import clone
from pleach.workspace.files.file_locks import reading

STAGED = ".pleach-staged"

_CURRENT_FOLDER = -100
_NO_REPLACE, _EXCHANGE = 1, 2
_ON_MACOS = {_NO_REPLACE: 4, _EXCHANGE: 2}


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
    with reading(path) as file:
        return f"{mode & 0o100} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def copy(source: Path, target: Path) -> None:
    """To the disk itself, and with a new time, so that build tools notice the change."""
    clone(source, target)
    if not source.is_symlink():
        target.chmod(stat.S_IRUSR | stat.S_IWUSR)
        os.utime(target)
        with target.open("r+b") as file:
            target.chmod(source.stat().st_mode & 0o777)
            os.fsync(file.fileno())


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
    # Root in a container often works on a checkout that belongs to someone else.
    if sys.platform != "win32" and os.geteuid() == 0:
        for made in (*missing, staged):
            with suppress(OSError):
                os.lchown(made, neighbour.st_uid, neighbour.st_gid)


def _rename(source: Path, target: Path, flag: int) -> bool:
    """False where the system or the file system has no such rename."""
    old, new = os.fsencode(source), os.fsencode(target)
    if sys.platform == "darwin":
        if ctypes.CDLL(None).renamex_np(old, new, _ON_MACOS[flag]) == 0:
            return True
    elif sys.platform == "linux":
        call = getattr(ctypes.CDLL(None), "renameat2", None)
        if call and call(_CURRENT_FOLDER, old, _CURRENT_FOLDER, new, flag) == 0:
            return True
    if flag == _NO_REPLACE and os.path.lexists(target):
        raise FileExistsError(target)
    return False
