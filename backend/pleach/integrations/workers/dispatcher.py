"""Offers a run's steps to workers, until one of them brings each to an end."""

import asyncio
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING

from pleach.engine.events import Problem
from pleach.errors import InputError, NeedsPerson
from pleach.integrations.workers import placement
from pleach.integrations.workers.protocol import Lost
from pleach.integrations.workers.step_server import Listings, StepServer
from pleach.integrations.workers.tickets import SECRETS, TOKEN
from pleach.steps.context import Result, StepContext

if TYPE_CHECKING:
    from pleach.integrations.workers.listener import Listener

MOST_LOSSES = 3
"""How many workers may be lost over one step, which may itself be what kills them."""
NO_WORKER = Problem(
    "no worker with this token and this version of Pleach is there",
    f"start `pleach worker`, with the same {TOKEN}",
)


class Dispatcher:
    """Runs a step on a worker, and offers it again if that worker is lost."""

    def __init__(self, resources: AsyncExitStack) -> None:
        self._resources = resources
        self._opening = asyncio.Lock()
        self._listener: Listener | None = None
        self._listings = Listings()
        self._told: set[Problem] = set()
        self._away = 0

    def takes(self, context: StepContext) -> bool:
        if context.settings.executor == "local" or not placement.is_for_a_worker(context):
            return False
        if obstacle := placement.obstacle(context):
            self._warn_once(context, obstacle)
        return not obstacle

    async def run(self, context: StepContext) -> Result:
        """Trouble with the machines is no failure of the node, so no error edge is taken for it."""
        losses, resume = 0, f"then `pleach resume {context.run.id}`"
        context.redact.add(context.active.config.env.get(name, "") for name in SECRETS)
        if placement.needs_files(context):
            async with context.workspace():  # Unfinished files that come back then go with it.
                pass
        while True:
            try:
                if result := await self._offer(context):
                    return result
            except InputError as error:
                hint = f"{error.hint}; {resume}"
                raise NeedsPerson(error.cause, hint, detail=error.detail) from None
            except Lost as lost:
                context.run.transcript(context.step.node).return_to_mark(context.step.id)
                if (losses := losses + 1) == MOST_LOSSES:
                    cause = f"{losses} workers in a row could not do it: {lost}"
                    raise NeedsPerson(cause, f"see what they printed; {resume}") from None
                context.warn(Problem(f"{lost}, so `{context.step.node}` goes to another"))

    async def _offer(self, context: StepContext) -> Result | None:
        """None if the worker was stopped, and gave the step back in good order."""

        def if_none() -> None:
            if not self._away:  # Temporal forgets a worker that has long been busy.
                self._warn_once(context, NO_WORKER)

        context.doing("waiting for a worker")
        listener = await self._opened(context)
        link = await context.unless_paused(
            listener.request_worker(context.settings.limits.time, if_none)
        )
        self._away += 1
        try:
            return await StepServer(context, self._listings).attend(link)
        finally:
            self._away -= 1

    async def _opened(self, context: StepContext) -> "Listener":
        from pleach.integrations.workers.listener import opened  # It needs an extra.

        async with self._opening:
            env = context.active.config.env
            self._listener = self._listener or await self._resources.enter_async_context(
                opened(env)
            )
        return self._listener

    def _warn_once(self, context: StepContext, problem: Problem) -> None:
        if problem not in self._told:
            self._told.add(problem)
            context.warn(problem)
