"""Hands a run to a process of its own, which outlives a terminal, a browser tab and the server."""

import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeVar

from pleach.projects.handle import ProjectHandle

if TYPE_CHECKING:
    from pleach.steps.active_run import ActiveRun
    from pleach.store.run import Run

Opened = TypeVar("Opened", bound="ActiveRun | None")


@contextmanager
def then_in_background(
    handle: ProjectHandle,
    opening: AbstractContextManager[Opened],
    take: "Callable[[Run], None] | None" = None,
    *,
    can_ask: bool = False,
) -> Iterator[Opened]:
    """On leaving, the run goes on elsewhere, and never looks abandoned in between.

    `take` gives it an owner other than a process of its own, and returns once that has it.
    `can_ask` says that a person is watching, in the page or the terminal UI.
    """
    with ExitStack() as handover:
        with opening as active:
            yield active
            if active is None or active.run.state.status != "running":
                return
            run = active.run
            handover.enter_context(handle.store.handover(run.id))
        if take:
            take(run)
        else:
            spawn(handle, run, can_ask)


def spawn(handle: ProjectHandle, run: "Run", can_ask: bool = False) -> None:
    launch("pleach.runs.background_process", handle, run, str(can_ask))


def launch(module: str, handle: ProjectHandle, run: "Run", *arguments: str) -> None:
    """Runs a module for the run, apart from this process. Returns when that closes its output."""
    run.folder.mkdir(parents=True, exist_ok=True)
    with (run.folder / "background.log").open("ab") as log:
        process = subprocess.Popen(
            # `-P`, or a project with a `pleach` folder of its own would be imported instead.
            [sys.executable, "-P", "-m", module, handle.root, run.id, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
            creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
        )
    assert process.stdout is not None
    with process.stdout:
        process.stdout.read()
    threading.Thread(target=process.wait, daemon=True).start()
