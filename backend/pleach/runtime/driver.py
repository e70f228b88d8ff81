"""The loop that joins the pure scheduler to the world."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from pleach.engine.events import RunStopped, StepId, StepStarted, StepYielded
from pleach.engine.scheduler import decide
from pleach.nodes.context import StepContext
from pleach.nodes.session import Session
from pleach.runtime.steps import execute

ATTEND_SECONDS = 0.04


class Driver:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._working: dict[asyncio.Task[None], StepContext] = {}

    async def drive(self, attend: Callable[[], Awaitable[None]]) -> None:
        """Until the run stops. Cancelling it ends every step, and leaves the run to be resumed.

        `attend` is called often, and nothing starts while it runs, so it may change the run.
        """
        run = self.session.run
        try:
            while True:
                await attend()
                while command := decide(run.state):
                    run.append(command)
                    if isinstance(command, StepStarted):
                        context = StepContext(self.session, run.state.steps[command.step])
                        self._working[asyncio.create_task(execute(context))] = context
                if not self._working:
                    return
                await self._wait()
        finally:
            await self._cancel(list(self._working))
            if run.state.status == "running":
                run.append(RunStopped("interrupted"))

    async def stop(self, steps: Iterable[StepId]) -> None:
        """Ends these steps now. Their nodes are due again, with what they have done so far."""
        run, chosen = self.session.run, set(steps)
        await self._cancel([task for task, work in self._working.items() if work.step.id in chosen])
        for id in sorted(chosen & run.state.running):
            run.append(StepYielded(run.state.steps[id].node, id))

    def context_of(self, node: str) -> StepContext | None:
        return next((work for work in self._working.values() if work.step.node == node), None)

    async def _wait(self) -> None:
        for context in self._working.values():
            held = self.session.run.state.is_held(context.step.node)
            context.pausing.set() if held else context.pausing.clear()
        done, _ = await asyncio.wait(
            self._working, timeout=ATTEND_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
        for task in done:
            del self._working[task]
            task.result()

    async def _cancel(self, tasks: list[asyncio.Task[None]]) -> None:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for task in tasks:
            del self._working[task]
