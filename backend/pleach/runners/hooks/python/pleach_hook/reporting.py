"""What the probe asks for, and the file of JSON lines in which one process answers."""

import json
import linecache
import os
import re
import sys
import time
import traceback
from collections import Counter
from contextlib import contextmanager, suppress
from functools import wraps
from io import FileIO

from . import FOLDER, STARTED_INSIDE

with FileIO(os.path.join(FOLDER, "request.json")) as _file:
    REQUEST = json.loads(_file.read())
ROOT = os.path.realpath(REQUEST["root"])

_LONGEST_MESSAGE = 1500
_MOST_FRAMES = 6
_LONGEST_LABEL = 200
_UNSTABLE = re.compile(r" at 0x[0-9a-fA-F]+| id='\d+'|(?<=/tmp/)[^\s'\",)\]]+")
_COUNTER = re.compile(r" #\d+$")
# Tests patch the clock, `json` and the file system, and are still running when a result is written.
_encode, _now, _pid = json.JSONEncoder().encode, time.time_ns, os.getpid
_TOX = f" ({os.environ['TOX_ENV_NAME']})" if "TOX_ENV_NAME" in os.environ else ""

_WANTED_SUBTESTS = {}
for _test in REQUEST["only"]:
    if _test["parent"]:
        _name = _COUNTER.sub("", _test["id"])
        _WANTED_SUBTESTS.setdefault(_test["parent"], []).append(_name[: -len(_TOX) or None])

is_running = STARTED_INSIDE


class Log:
    """One file of records. Each is written at once, so that it outlasts a crash."""

    def __init__(self):
        self._path = os.path.join(FOLDER, "reports", f"python-{_now()}-{_pid()}.jsonl")

    def write(self, **record):
        line = f"{_encode(record)}\n".encode()
        with suppress(OSError), FileIO(self._path, "a") as file:
            file.write(line)

    def result(self, key, test, status, message="", **more):
        """A later result with the same key replaces it."""
        if len(message) > _LONGEST_MESSAGE:
            message = (
                f"{message[: _LONGEST_MESSAGE // 2]}\n...\n{message[-_LONGEST_MESSAGE // 2 :]}"
            )
        message = re.sub(r"\x1b\[[\d;]*m", "", message).replace(ROOT + os.sep, "").strip()
        fields = {**test, "id": test["id"] + _TOX, "status": status, "message": message, **more}
        self.write(key=str(key), test=fields)

    def subtests(self, key, test, outcomes, own_failure):
        """Gives each subtest that failed a result, so that an old failure hides no new one.

        An outcome is a label and a message, which is None for a pass. Those that pass are left
        out unless they were asked for: there may be thousands, with labels that never recur.
        """
        parent, seen = test["id"] + _TOX, Counter()
        wanted = {*_WANTED_SUBTESTS.get(parent, ())}
        if outcomes and own_failure:
            outcomes = [*outcomes, ("(outside its subtests)", own_failure)]
        for label, message in outcomes:
            label = _UNSTABLE.sub("", label.replace(ROOT + os.sep, ""))[:_LONGEST_LABEL]
            seen[label] += 1
            if message is not None:
                name = f"{test['id']} {label}" + (f" ({seen[label]})" if seen[label] > 1 else "")
                wanted.discard(name)
                line = last_line_in(test["file"], message) or test.get("line")
                fields = {**test, "id": name, "line": line, "parent": parent}
                self.result((key, name), fields, "failed", message)
        for name in sorted(wanted):
            self.result((key, name), {**test, "id": name, "parent": parent}, "passed")

    def begun(self, key, test):
        self.result(key, test, "failed", "The run ended during this test.")


@contextmanager
def outermost():
    """Meanwhile, other runners report nothing, in this process or in those that it starts."""
    global is_running
    is_running = True
    if line_coverage := sys.modules.get(f"{__package__}.line_coverage"):
        line_coverage.describe(Log())
    os.environ.update(PLEACH_PYTHON_PROBE=FOLDER, PLEACH_PROBE=os.path.join(FOLDER, "nested"))
    try:
        yield
    finally:
        is_running = False
        os.environ.pop("PLEACH_PYTHON_PROBE", None)
        os.environ["PLEACH_PROBE"] = FOLDER


class Selection:
    """The tests that are wanted of one runner. It is false if all of them are."""

    def __init__(self, *runners):
        self.tests = [test for test in REQUEST["only"] if test["runner"] in runners]
        ids = [(_COUNTER.sub("", test["parent"] or test["id"]), test) for test in self.tests]
        if _TOX:
            ids = [(each[: -len(_TOX)], test) for each, test in ids if each.endswith(_TOX)]
        self.ids = dict(ids)
        self.has_duplicates = any(_COUNTER.search(test["id"]) for test in self.tests)
        self._whole = tuple(
            f"{each}{mark}"
            for each, test in ids
            for mark in ("::", ".", "/")
            if test["is_load_error"]
        )

    def __bool__(self):
        return bool(REQUEST["only"])

    def __contains__(self, test_id):
        return not self or test_id in self.ids or test_id.startswith(self._whole)


def from_top(path):
    """None unless it is one of the project's own files or folders."""
    path = os.path.realpath(path)
    if not (path + os.sep).startswith(ROOT + os.sep) or "site-packages" in path[len(ROOT) :]:
        return None
    return path[len(ROOT) + 1 :].replace(os.sep, "/")


def short_trace(frames):
    """Of frames as (path, line), the last few that are the project's."""
    own = [(from_top(path), path, line) for path, line in frames if os.path.isfile(path)]
    shown = [
        f"{file}:{line}: {linecache.getline(path, line).strip()}"
        for file, path, line in own
        if file
    ]
    return "\n".join(shown[-_MOST_FRAMES:])


def message_of(kind, value, trace):
    """What was raised, and then where."""
    frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(trace)]
    return "".join(traceback.format_exception_only(kind, value)) + short_trace(frames)


def harmless(listener):
    """A result that is missing is better than a run that is broken."""

    @wraps(listener)
    def listen(*args, **kwargs):
        with suppress(Exception):
            listener(*args, **kwargs)

    return listen


def last_line_in(file, trace):
    """The last line of `file` that a trace names, in Python's style or pytest's."""
    name = re.escape((file or "").rpartition("/")[2])
    found = re.findall(rf'(?<![\w.-]){name}(?::|", line )(\d+)', trace) if name else []
    return int(found[-1]) if found else None
