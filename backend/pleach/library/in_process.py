"""Carries a run on in a user's own process, whose folder, streams and signals it leaves alone."""

import asyncio
import os
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from contextvars import copy_context
from functools import partial
from typing import Any, TypeVar

from pleach.engine.events import PauseRequested, StepFinished
from pleach.graph.state import Values
from pleach.library.choices import Going
from pleach.library.events import event_of
from pleach.projects.handle import ProjectHandle
from pleach.runs.background import Opened
from pleach.runs.owner import carry
from pleach.steps.active_run import ActiveRun
from pleach.steps.program import Program
from pleach.store.run import Record, Run

T = TypeVar("T")

_FOLLOW_SECONDS = 0.1

os.environ.setdefault("PYDANTIC_AI_NO_BANNER", "1")
os.environ.setdefault("PYDANTIC_AI_NO_VERSION_CHECK", "1")


async def host(
    handle: ProjectHandle,
    opening: AbstractContextManager[Opened],
    program: Program,
    typed: Callable[[Values], Any],
    choices: Going,
    seen: int = 0,
) -> Opened:
    """Opens a run, and carries it on until it stops. `on_event` skips the first `seen` events."""
    with ExitStack() as owned:
        # In a thread, since it may copy a project, and has loops of its own for its trials.
        opened = asyncio.ensure_future(asyncio.to_thread(owned.enter_context, opening))
        try:
            active = await asyncio.shield(opened)
        except asyncio.CancelledError:
            await asyncio.gather(opened, return_exceptions=True)
            raise
        if isinstance(active, ActiveRun):
            active.use(program)
            await _Subscribers(active, typed, choices).carry(handle, seen)
    return active


async def follow(run: Run, choices: Going, seen: int) -> Run:
    """Waits for a run that another process carries on, and tells a subscriber as `host` does."""
    while True:
        stopped = run.status() != "running"
        if on_event := choices.get("on_event"):
            for record in run.records[seen:]:
                on_event(event_of(run, record))
        if stopped:
            return run
        seen = len(run.records)
        await asyncio.sleep(_FOLLOW_SECONDS)
        run.refresh()


class _Subscribers:
    """Calls `on_event` and `until`. One that raises interrupts the run, and fails no step."""

    def __init__(self, active: ActiveRun, typed: Callable[[Values], Any], choices: Going) -> None:
        self._active, self._run, self._typed = active, active.run, typed
        self._on_event, self._until = choices.get("on_event"), choices.get("until")
        self._raised: Exception | None = None

    async def carry(self, handle: ProjectHandle, seen: int) -> None:
        self._carrying = asyncio.create_task(carry(handle, self._active))
        for record in self._run.records[seen:]:
            self._safely(self._tell, record)
        if self._on_event:
            self._run.listeners.append(partial(self._safely, self._tell))
        if self._until:
            self._run.reactions.append(partial(self._safely, self._consider_pausing))
        try:
            await self._carrying
        except asyncio.CancelledError:
            if self._raised is None:
                raise
        finally:
            self._run.listeners.clear()
            self._run.reactions.clear()
        if self._raised:
            self._raised.add_note(f"Run {self._run.id} can be resumed.")
            raise self._raised

    def _safely(self, act: Callable[[Record], None], record: Record) -> None:
        try:
            if self._raised is None:
                act(record)
        except Exception as error:
            self._raised = error
            self._carrying.cancel()

    def _tell(self, record: Record) -> None:
        if self._on_event:
            self._on_event(event_of(self._run, record))

    def _consider_pausing(self, record: Record) -> None:
        event, state = record.event, self._run.state
        due = isinstance(event, StepFinished) and event.node in state.topology.vertex
        if not due or not self._until or state.is_held():
            return
        if self._until(self._typed(self._active.outline.state_now())):
            self._run.append(PauseRequested())


def blocking(work: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine to its end. Ctrl-C interrupts the run in good order, and is then raised."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _beside_a_loop(work)
    results: list[T] = []

    async def main() -> None:
        results.append(await work)  # Not returned: asyncio would make its `repr`, which is slow.

    asyncio.run(main())
    return results[0]


def _beside_a_loop(work: Coroutine[Any, Any, T]) -> T:
    """Runs it in another thread, since a loop such as a notebook's is running in this one."""
    begun = Future[Callable[[], object]]()

    async def main() -> T:
        loop, task = asyncio.get_running_loop(), asyncio.ensure_future(work)
        begun.set_result(lambda: loop.call_soon_threadsafe(task.cancel))
        return await task

    with ThreadPoolExecutor(1) as beside:  # Leaving it waits for the run to stop.
        outcome = beside.submit(copy_context().run, lambda: asyncio.run(main()))
        try:
            return outcome.result()
        except KeyboardInterrupt:
            with suppress(RuntimeError):  # It has just ended.
                begun.result()()
            raise
