"""The program that waits for a stopped run's gates to expire. `gate_timer` starts it."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from pleach.projects.handle import ProjectHandle
from pleach.reports.gates import time_limits
from pleach.runs.background import then_in_background
from pleach.runs.gate_timer import TIMER_MARK, timer_lock
from pleach.store.run import Run

_POLL_SECONDS = 0.5
"""One long sleep would notice neither an answer nor that the machine had been suspended."""


def _wait(handle: ProjectHandle, run: Run) -> None:
    (run.folder / TIMER_MARK).touch()
    while run.folder.exists() and (limits := time_limits(run)):
        if (left := min(limits.values()) - time.time()) > 0:
            time.sleep(min(left, _POLL_SECONDS))
        else:
            from pleach.runs.commands import Expire
            from pleach.runs.dispatch import send_command  # Slow and large, and seldom needed.

            with then_in_background(handle, send_command(handle, run.id, Expire())):
                pass
        run.refresh()
    (run.folder / TIMER_MARK).unlink(missing_ok=True)


def _main(root: str, id: str) -> None:
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    handle = ProjectHandle(Path(root))
    run = handle.run(id)
    # A gate may open just as this one lets go, and whoever opened it then started no other.
    with suppress(Timeout):
        while run.folder.exists() and time_limits(run):
            with timer_lock(run):
                _wait(handle, run)
            run.refresh()


if __name__ == "__main__":
    _main(*sys.argv[1:])
