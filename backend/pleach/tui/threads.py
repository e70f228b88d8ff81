"""Keeps slow work off the thread that draws, and turns its failures into errors to show."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from typing import Any, TypeVar, TypeVarTuple

from pleach.errors import PleachError
from pleach.store.storage_errors import storage_trouble
from pleach_sandbox import SandboxError

T = TypeVar("T")
Args = TypeVarTuple("Args")


async def reading(work: Callable[[*Args], T], *args: *Args) -> T:
    """Calls a function that changes nothing, in a thread that quitting does not wait for."""
    return await _in_thread(lambda: work(*args), daemon=True)


async def changing(work: Callable[[*Args], T], *args: *Args) -> T:
    """Calls a function in a thread that quitting waits for, so that nothing is left half done."""
    return await _in_thread(lambda: work(*args), daemon=False)


async def cancellable(work: Callable[[], Coroutine[Any, Any, T]]) -> T:
    """Runs a coroutine that may block, on a loop of its own. Cancelling this cancels that."""
    stop = threading.Event()

    async def until_stopped() -> T:
        task = asyncio.create_task(work())
        while not (task.done() or stop.is_set()):
            await asyncio.wait([task], timeout=0.1)
        task.cancel()
        return await task

    try:
        return await changing(lambda: asyncio.run(until_stopped()))
    finally:
        stop.set()


async def _in_thread(work: Callable[[], T], daemon: bool) -> T:
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(_as_pleach_error(error))

    threading.Thread(target=run, daemon=daemon).start()
    return await asyncio.wrap_future(outcome)


def _as_pleach_error(error: BaseException) -> PleachError:
    match error:
        case PleachError():
            return error
        case SandboxError(cause=cause, hint=hint):
            return PleachError(cause, hint)
        case OSError() | sqlite3.Error():
            return storage_trouble(error)
    # Textual would end with a traceback that shows every local variable, a typed secret included.
    cause = f"unexpected {type(error).__name__}: {error}"
    return PleachError(cause, "this is a fault in Pleach; the command line may do it all the same")
