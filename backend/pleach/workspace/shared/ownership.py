"""Finds the files that an overlay cannot change: those whose owner or group the sandbox lacks."""

import errno
import os
import stat
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from pathlib import Path

from pleach.workspace.files.paths import CACHES, DEPENDENCIES

FIRST_LOOK = 2_000
"""How many paths are looked at beforehand. A run must start quickly in a folder of any size."""


def is_ours(status: os.stat_result) -> bool:
    return sys.platform == "linux" and (status.st_uid, status.st_gid) == (os.getuid(), os.getgid())


@lru_cache(maxsize=16)
def has_foreign_files(root: Path, run: str, most: int | None = FIRST_LOOK) -> bool:
    """That the user could change. Each run looks once, at the `most` paths nearest the top."""
    statuses = islice(_statuses(root, everywhere=most is None), most)
    return any(not is_ours(status) and _is_writable(status) for status in statuses)


def shows_a_refusal(output: str) -> bool:
    """Whether a program has printed the error with which an overlay refuses such a file."""
    return any(
        words in output.lower() for words in (os.strerror(errno.EOVERFLOW).lower(), "eoverflow")
    )


def _is_writable(status: os.stat_result) -> bool:
    if sys.platform == "win32" or stat.S_ISLNK(status.st_mode):
        return False
    by_group = status.st_gid in (os.getgid(), *os.getgroups()) and status.st_mode & stat.S_IWGRP
    return bool(status.st_uid == os.getuid() or by_group or status.st_mode & stat.S_IWOTH)


def _statuses(root: Path, everywhere: bool) -> Iterator[os.stat_result]:
    folders, unopened = deque([str(root)]), () if everywhere else (*CACHES, *DEPENDENCIES)
    while folders:
        with suppress(OSError), os.scandir(folders.popleft()) as children:
            for child in (child for child in children if child.name != ".git"):
                yield child.stat(follow_symlinks=False)
                if child.is_dir(follow_symlinks=False) and child.name not in unopened:
                    folders.append(child.path)
