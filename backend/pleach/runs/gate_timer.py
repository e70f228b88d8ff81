"""Wakes a stopped run when the time limit of one of its gates is due.

A run that has stopped has no process, so a small one waits in its place. That decides nothing: it
sends the run a command, as a person would. It ends as soon as no gate has a time limit left.
"""

from contextlib import suppress

from filelock import FileLock, Timeout

from pleach.errors import PleachError
from pleach.projects import registry
from pleach.projects.handle import ProjectHandle
from pleach.reports.gates import time_limits
from pleach.runs.background import launch
from pleach.store.run import Run

TIMER_MARK = "has-time-limit"
"""A file in a run's folder. A restored run has none, so it never starts to work by itself."""


def ensure_timer(handle: ProjectHandle, run: Run) -> None:
    """Starts the run's timer, if it needs one and none is waiting."""
    # An evaluation answers its own gates, and no other process can open a log that is in memory.
    if not time_limits(run) or run.request.case or run.store.is_in_memory:
        return
    run.folder.mkdir(parents=True, exist_ok=True)
    (run.folder / TIMER_MARK).touch()
    with suppress(Timeout):
        with timer_lock(run).acquire(timeout=0):
            pass
        launch("pleach.runs.gate_timer_process", handle, run)


def restart_timers() -> None:
    """Brings back those that were ended, as by a reboot, in every project."""
    for handle in registry.known():
        for sign in handle.folder.glob(f"runs/*/{TIMER_MARK}"):
            with suppress(PleachError, OSError):
                ensure_timer(handle, handle.run(sign.parent.name))


def timer_lock(run: Run) -> FileLock:
    # Not among the store's locks, any of which keeps `gc` away.
    return FileLock(run.folder / "timer.lock", timeout=1)
