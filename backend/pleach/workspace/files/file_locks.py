"""Reads files without dropping the locks that a user's code holds on them in this process.

Closing any descriptor of a file drops all of the process's POSIX locks on it, and an SQLite
database that loses them can be corrupted. So another process opens whatever may be a database.
That goes by its size: asking whether it is open would race with a thread that opens it.
"""

import io
import os
import shutil
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

_SMALLEST_PAGE = 512

_has_users_code = False


def protect_locks() -> None:
    """Call it before a user's code can run in this process. Until then there are none."""
    global _has_users_code
    _has_users_code = sys.platform != "win32"


def may_be_locked(path: str | Path) -> bool:
    if not _has_users_code or not stat.S_ISREG((status := os.lstat(path)).st_mode):
        return False
    return status.st_size % _SMALLEST_PAGE == 0 or os.fspath(path).endswith("-shm")


@contextmanager
def reading(path: str | Path) -> Iterator[io.BufferedIOBase]:
    if not may_be_locked(path):
        with open(path, "rb") as file:
            yield file
    elif not os.lstat(path).st_size:
        yield io.BytesIO()
    else:
        with _start("cat", "--", path) as cat:
            yield (output := cast(io.BufferedReader, cat.stdout))
            if not output.read(1):  # Or the reader has seen enough.
                _finish(cat, path)


def read_whole(path: str | Path) -> bytes:
    with reading(path) as file:
        return file.read()


def copy_apart(source: str | Path, target: str | Path, *options: str) -> None:
    """Only the content."""
    with _start("cp", "-f", *options, "--", source, target) as cp:
        _finish(cp, source)


def _start(name: str, *arguments: str | Path) -> "subprocess.Popen[bytes]":
    program, pipe = shutil.which(name, path=os.defpath) or name, subprocess.PIPE
    return subprocess.Popen([program, *arguments], stdout=pipe, stderr=pipe)


def _finish(process: "subprocess.Popen[bytes]", source: str | Path) -> None:
    said = process.communicate()[1]
    if process.returncode:
        os.lstat(source)  # Callers expect `FileNotFoundError` for one that has gone.
        raise OSError(os.fsdecode(said).strip())
