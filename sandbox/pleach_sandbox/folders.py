"""Removes what a sandbox leaves behind, whatever permissions its commands gave it."""

import os
import shutil
import stat
from pathlib import Path


def remove_tree(path: Path) -> None:
    if not os.path.lexists(path):
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        # An overlay's work folder has mode 000, and Go's module cache is read-only.
        for folder, children, _ in os.walk(path):
            for child in (os.path.join(folder, name) for name in children):
                if not os.path.islink(child):
                    os.chmod(child, stat.S_IRWXU)
        shutil.rmtree(path)
