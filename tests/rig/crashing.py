"""Runs `pleach` so that it is killed just before its Nth durable write.

Each command is a fork of one process that has done the slow imports.
"""

import json
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from pathlib import Path

_FILE_EVENTS = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.link", "os.symlink")
_GIT_WRITES = {"commit", "commit-tree", "update-ref", "update-index"}
_TRANSIENT = ("/sandbox-", "/trial-", "/locks", ".lock", "/live.", "/dev/", "__pycache__")


@dataclass
class Ending:
    status: int
    writes: int
    output: str

    @property
    def crashed(self):
        return self.status == -signal.SIGKILL


@contextmanager
def crashable():
    """Yields a function of a user, arguments and `at`, the write to die before."""
    server = subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).parents[2],
        env={"LANG": "C.UTF-8", "PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def pleach(user, *arguments, at=None):
        tally, output = user.home / "writes", user.home / "output"
        order = [user.env, str(user.project), arguments, at, str(tally), str(output)]
        print(json.dumps(order), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return Ending(status, tally.stat().st_size, output.read_text())

    with server:
        yield pleach


def _is_durable(event, arguments):
    if event == "subprocess.Popen":
        return not _GIT_WRITES.isdisjoint(map(str, arguments[1]))
    if event not in _FILE_EVENTS and not (event == "open" and arguments[2] & os.O_CREAT):
        return False
    path = str(arguments[0])
    pointless = event == "os.mkdir" and os.path.isdir(path)
    temporary = any(part.startswith("tmp") for part in Path(path).parts[2:])
    return path.startswith("/") and not (pointless or temporary or any(map(path.count, _TRANSIENT)))


def _be_pleach(env, folder, arguments, at, tally, output):
    os.environ.update(env)
    os.chdir(folder)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(1, 2)
    marks, numbers = os.open(tally, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), count(1)

    def write():
        os.write(marks, b".")
        if next(numbers) == at:
            os.kill(os.getpid(), signal.SIGKILL)

    def connect(*arguments, real=sqlite3.connect, **options):
        connection = real(*arguments, **options)
        connection.set_trace_callback(lambda sql: sql.startswith(("INSERT", "COMMIT")) and write())
        return connection

    sqlite3.connect = connect
    sys.addaudithook(lambda event, arguments: _is_durable(event, arguments) and write())
    sys.argv = ["pleach", *arguments]
    try:
        import_module("pleach.cli.main").main()
    except SystemExit as ending:
        sys.stdout.flush()
        os._exit(ending.code or 0)


if __name__ == "__main__":
    for module in ("cli.main", "cli.foreground", "nodes.task", "runtime.publishing"):
        import_module(f"pleach.{module}")
    import_module("pydantic_ai.models.openai")
    import_module("openai.resources.chat")
    for line in sys.stdin:
        if not (child := os.fork()):
            _be_pleach(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
