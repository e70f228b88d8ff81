"""Watches the clock for every project, and fires what is due."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from filelock import Timeout

from pleach.errors import PleachError
from pleach.extras.automation.triggers import in_flight
from pleach.extras.automation.triggers.discovery import (
    projects_with_triggers,
    trigger_of,
    workflow_lock,
)
from pleach.extras.automation.triggers.fire import Delivery, fire, log
from pleach.extras.automation.triggers.schedule import due
from pleach.extras.automation.triggers.time_zone import local_zone
from pleach.projects.handle import ProjectHandle
from pleach.projects.moves import SIGN

Clock = Callable[[], float]

_TICK_SECONDS = 1
"""It looks at the clock this often, since a long sleep would not notice a jump or a suspension."""
_MISSED = "its time passed while no server was awake, and it has `missed: skip`"


def fire_due(handle: ProjectHandle, file: str, clock: Clock) -> None:
    """Any number of servers may call this at once. The one that has the lock does it."""
    triggers = handle.store.triggers
    with suppress(Timeout), workflow_lock(handle, file).acquire(timeout=0):
        for enabled in triggers.of(file):
            now = clock()
            if not (found := due(trigger_of(enabled), enabled.mark, now, local_zone())):
                continue
            # First, so that a crash loses a firing and never repeats one.
            triggers.move_mark(enabled, found.mark)
            if found.action == "miss":
                triggers.note(enabled, now, "skipped", _MISSED)
            elif found.action == "fire":
                with suppress(PleachError):  # It has been noted.
                    fire(handle, enabled, now, Delivery())


class Ticker:
    """Looks at every project's timed triggers on each tick, and fires those that are due."""

    def __init__(self, clock: Clock = time.time) -> None:
        self._clock = clock
        self._open: dict[str, tuple[int, ProjectHandle]] = {}
        self._troubles: dict[str, str] = {}

    def tick(self) -> list[threading.Thread]:
        """A thread for each workflow that is due, so that a slow start holds up no other."""
        threads = []
        for handle in projects_with_triggers():
            with self._logging_errors(handle.root):
                for file in self._due_in(handle):
                    threads.append(in_flight.begin(partial(self._fire, handle.root, file)))
        return threads

    def _due_in(self, handle: ProjectHandle) -> set[str]:
        # Its database stays open, unless the store may have been deleted and made anew.
        signed = (handle.folder / SIGN).stat().st_mtime_ns
        if handle.id not in self._open or self._open[handle.id][0] != signed:
            self._open[handle.id] = signed, handle
        files, zone = set(), local_zone()
        for enabled in self._open[handle.id][1].store.triggers.all():
            with self._logging_errors(handle.root / enabled.file):
                if due(trigger_of(enabled), enabled.mark, self._clock(), zone):
                    files.add(enabled.file)
        return files

    def _fire(self, root: Path, file: str) -> None:
        with self._logging_errors(root / file):
            fire_due(ProjectHandle(root), file, self._clock)

    @contextmanager
    def _logging_errors(self, what: Path) -> Iterator[None]:
        """Logs an error once and not at every tick, and lets it stop nothing else."""
        try:
            yield
        except Exception as error:
            if self._troubles.get(str(what)) != str(error):
                log.warning("the triggers of %s cannot fire: %s", what, error)
            self._troubles[str(what)] = str(error)


@contextmanager
def ticking() -> Iterator[None]:
    ticker, stopped = Ticker(), threading.Event()

    def keep_on() -> None:
        while not stopped.wait(_TICK_SECONDS):
            with suppress(OSError):  # Pleach's own folder may be out of reach for a while.
                ticker.tick()

    watcher = threading.Thread(target=keep_on, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stopped.set()
        watcher.join(_TICK_SECONDS)
        in_flight.let_finish()
