"""Kills this process just before its Nth durable write."""

import os
import signal
import sqlite3
import sys
from itertools import count
from pathlib import Path

_FILE_EVENTS = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.symlink")
_GIT_WRITES = {"commit", "commit-tree", "update-ref", "update-index"}
_TRANSIENT = ("/sandbox-", "/trial-", "/locks", ".lock", "/live.", "/dev/", "__pycache__")


def crash_at(number, tally):
    """`tally` is a file that gets a byte for each write."""
    marks, numbers = os.open(tally, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), count(1)

    def write():
        os.write(marks, b".")
        if next(numbers) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        connection.set_trace_callback(lambda sql: sql.startswith(("INSERT", "COMMIT")) and write())
        return connection

    sqlite3.connect = connect
    sys.addaudithook(lambda event, arguments: _is_durable(event, arguments) and write())


def _is_durable(event, arguments):
    if event == "subprocess.Popen":
        return not _GIT_WRITES.isdisjoint(map(str, arguments[1]))
    if event not in _FILE_EVENTS and not (event == "open" and arguments[2] & os.O_CREAT):
        return False
    path = str(arguments[0])
    pointless = event == "os.mkdir" and os.path.isdir(path)
    temporary = any(part.startswith("tmp") for part in Path(path).parts[2:])
    return path.startswith("/") and not (pointless or temporary or any(map(path.count, _TRANSIENT)))
