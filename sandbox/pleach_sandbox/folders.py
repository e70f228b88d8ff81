"""Deals with the folders that a sandbox leaves behind."""

import os
import shutil
import stat
import sys
from contextlib import suppress
from pathlib import Path


def is_opaque(folder: str | Path) -> bool:
    """Whether a folder of an overlay's layer hides those of the layers beneath."""
    if sys.platform == "linux":
        with suppress(OSError):
            return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False


def remove_tree(path: Path) -> None:
    """Removes a folder if it is there, whatever permissions a command has given it."""
    if not os.path.lexists(path):
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        # An overlay's work folder has mode 000, and Go's module cache is read-only. On Windows
        # even a file must be writable to go; elsewhere it may be a hard link, and keeps its mode.
        if not path.is_symlink():
            os.chmod(path, stat.S_IRWXU)
        for folder, children, files in os.walk(path):
            names = children + files if sys.platform == "win32" else children
            for child in (os.path.join(folder, name) for name in names):
                if not os.path.islink(child):
                    os.chmod(child, stat.S_IRWXU)
        shutil.rmtree(path)
