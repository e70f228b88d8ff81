"""Hands a run to a process of its own, which outlives a terminal, a browser tab and the server."""

import asyncio
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from pleach.workbench.bench import Bench

if TYPE_CHECKING:
    from pleach.nodes.session import Session

Opened = TypeVar("Opened", bound="Session | None")


@contextmanager
def then_in_background(bench: Bench, opening: AbstractContextManager[Opened]) -> Iterator[Opened]:
    """On leaving, the session's run goes on elsewhere, and never looks abandoned in between."""
    with ExitStack() as handover:
        with opening as session:
            yield session
            if session is None or session.run.state.status != "running":
                return
            run = session.run
            handover.enter_context(bench.store.handover(run.id))
        run.folder.mkdir(parents=True, exist_ok=True)
        with (run.folder / "background.log").open("ab") as log:
            process = subprocess.Popen(
                # `-P`, or a project with a `pleach` folder of its own would be imported instead.
                [sys.executable, "-P", "-m", __spec__.name, bench.root, run.id],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
                creationflags=getattr(subprocess, "DETACHED_PROCESS", 0),
            )
        assert process.stdout is not None
        with process.stdout:
            process.stdout.read()  # It closes its end once it has the run.
        threading.Thread(target=process.wait, daemon=True).start()


def _main(root: str, id: str) -> None:
    bench = Bench(Path(root))
    with bench.store.own(id) as run:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        # Imported only now, because whoever started this process is waiting.
        from pleach.nodes.session import Session
        from pleach.workbench.carrying import cancel_on_signals, carry, make_ready
        from pleach.workbench.surroundings import survey

        session = Session(run, survey(bench, run.request))
        make_ready(session)

        async def until_told_to_stop() -> None:
            carrying = asyncio.create_task(carry(bench, session))
            cancel_on_signals(carrying)
            with suppress(asyncio.CancelledError):
                await carrying

        asyncio.run(until_told_to_stop())


if __name__ == "__main__":
    _main(*sys.argv[1:])
