"""Runs a user's blocking functions off the loop."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

_BRIEF_SECONDS = 0.0003


class _Job:
    """One call of a function, which a thread makes and the loop waits for.

    With a `concurrent.futures.Future` in the lock's place, a loop of 1,000 trivial steps takes 19%
    more processor time, and with no brief wait either it takes 50% more.
    """

    def __init__(self, work: Callable[[], Any]) -> None:
        self.returned: Any = None
        self.error: BaseException | None = None
        self._work, self._context = work, copy_context()
        self._unfinished = threading.Lock()
        self._unfinished.acquire()
        self._waiting: asyncio.Future[None] | None = None

    def do(self) -> None:
        try:
            self.returned = self._context.run(self._work)
        except BaseException as error:
            self.error = error

    def announce(self) -> None:
        self._unfinished.release()
        if waiting := self._waiting:
            with suppress(RuntimeError):  # The run has stopped, and its loop with it.
                waiting.get_loop().call_soon_threadsafe(_settle, waiting)

    async def wait(self) -> None:
        """The loop stands still for a moment first, since waking it costs more than a small job."""
        if not self._unfinished.acquire(timeout=_BRIEF_SECONDS):
            self._waiting = asyncio.Future()
            if self._unfinished.locked():  # Or it ended just now, and may not have seen the future.
                await self._waiting


_Jobs = SimpleQueue[_Job | None]


class Threads:
    """A pool of threads for a user's blocking functions.

    Each is used again, since starting one takes longer than a small function does.

    They are daemons, which an executor's cannot be: nothing can stop a function after its
    time-out, and it must not keep Pleach alive.
    """

    def __init__(self) -> None:
        self._all: list[_Jobs] = []
        self._idle: list[_Jobs] = []

    async def call(self, work: Callable[[], Any]) -> Any:
        if not self._idle:
            self._all.append(jobs := _Jobs())
            self._idle.append(jobs)
            threading.Thread(target=_serve, args=(jobs, self._idle), daemon=True).start()
        self._idle.pop().put(job := _Job(work))
        await job.wait()
        if (error := job.error) is not None:
            raise RuntimeError(repr(error)) if isinstance(error, StopIteration) else error
        return job.returned

    def close(self) -> None:
        """Each ends once it is free, and with it what functions have left in its locals."""
        for jobs in self._all:
            jobs.put(None)
        self._all, self._idle = [], []


def _serve(jobs: _Jobs, idle: list[_Jobs]) -> None:
    for job in iter(jobs.get, None):
        job.do()
        asyncio.set_event_loop(None)  # The function may have set one, and closed it.
        idle.append(jobs)
        job.announce()


def _settle(waiting: asyncio.Future[None]) -> None:
    if not waiting.cancelled():
        waiting.set_result(None)
