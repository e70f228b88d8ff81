"""Keeps a step's `resources` from the steps of other runs. Within a run, the scheduler does."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from contextlib import ExitStack, asynccontextmanager
from hashlib import sha256

from filelock import FileLock, Timeout

from pleach.nodes.context import StepContext
from pleach.settings.folders import home

_POLL_SECONDS = 0.1


@asynccontextmanager
async def holding(context: StepContext, names: Iterable[str]) -> AsyncIterator[None]:
    with ExitStack() as held:
        for name in sorted(
            set(names)
        ):  # In one order, so that two runs cannot wait for each other.
            lock = FileLock(home() / "resources" / sha256(name.encode()).hexdigest()[:16])
            while not _taken(held, lock):
                context.doing(f"waiting for {name}, which another run holds")
                await context.unless_paused(asyncio.sleep(_POLL_SECONDS))
        yield


def _taken(held: ExitStack, lock: FileLock) -> bool:
    try:
        held.enter_context(lock.acquire(blocking=False))
    except Timeout:
        return False
    return True
