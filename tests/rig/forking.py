"""Runs `pleach` as a fork of a process that has done the slow imports, to save seconds."""

import atexit
import gc
import json
import os
import signal
import subprocess
import sys
import tempfile
import traceback
from functools import cache
from importlib import import_module
from pathlib import Path

from tests.rig.crashing import crash_at

PATIENCE_SECONDS = 120
_SLOW = (
    *("pleach.cli.main", "pleach.cli.foreground", "pleach.nodes.task", "pleach.nodes.api"),
    *("pleach.runtime.publishing", "pleach.nodes.servers", "pleach.workbench.doctor", "jsonschema"),
    *("pydantic_ai.models.openai", "openai.resources.chat", "genai_prices.data"),
)


def forked(env, folder, arguments, crash=None):
    """Its status, output and errors. `crash` is the arguments of `crash_at`."""
    server = _server()
    with tempfile.TemporaryDirectory() as streams:
        order = [env, str(folder), [*map(str, arguments)], streams, crash]
        print(json.dumps(order), file=server.stdin, flush=True)
        status = int(server.stdout.readline())
        return status, Path(streams, "1").read_text(), Path(streams, "2").read_text()


@cache
def _server():
    server = subprocess.Popen(
        [sys.executable, "-m", __name__],
        cwd=Path(__file__).parents[2],
        env={"LANG": "C.UTF-8", "PYDANTIC_AI_NO_BANNER": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(server.communicate)
    return server


def _be_pleach(env, folder, arguments, streams, crash):
    signal.alarm(PATIENCE_SECONDS)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    tempfile.tempdir = None
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for number in (1, 2):
        os.dup2(os.open(f"{streams}/{number}", os.O_WRONLY | os.O_CREAT), number)
    if crash:
        crash_at(*crash)
    sys.argv = ["pleach", *arguments]
    try:
        import_module("pleach.cli.main").main()
    except SystemExit as ending:
        return ending.code or 0
    except BaseException:
        traceback.print_exc()
    return 1


if __name__ == "__main__":
    for module in _SLOW:
        import_module(module)
    del sys.path[0]
    gc.freeze()
    for line in sys.stdin:
        if not (child := os.fork()):
            status = _be_pleach(*json.loads(line))
            sys.stdout.flush()
            os._exit(status)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
