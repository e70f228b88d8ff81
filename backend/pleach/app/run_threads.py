"""Carries runs in an app's own process, each in a thread with a loop of its own."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

Work = Callable[[Callable[[str], None]], Awaitable[object]]
"""It is given a function to call with its run's id, once it owns the run."""


@dataclass(eq=False)
class _RunThread:
    thread: threading.Thread
    cancel: Callable[[], object]
    run: str | None = None


class RunThreads:
    """The threads that are carrying an app's runs, which can all be stopped together."""

    def __init__(self) -> None:
        self._at_work: list[_RunThread] = []

    @property
    def runs(self) -> list[str]:
        return [each.run for each in [*self._at_work] if each.run]

    def start(self, work: Work) -> str:
        """Gives the run's id, or raises whatever kept it from starting."""
        begun = Future[str]()

        async def carry() -> None:
            task = asyncio.current_task()
            assert task is not None
            cancel = partial(task.get_loop().call_soon_threadsafe, task.cancel)
            this = _RunThread(threading.current_thread(), cancel)

            def owns(run: str) -> None:
                if not begun.done():
                    this.run = run
                    begun.set_result(run)

            self._at_work.append(this)
            try:
                await work(owns)
            except Exception as error:
                if begun.done():
                    raise
                begun.set_exception(error)
            except asyncio.CancelledError:
                pass
            finally:
                begun.cancel()
                self._at_work.remove(this)

        threading.Thread(target=lambda: asyncio.run(carry()), daemon=True).start()
        return begun.result()

    def stop(self) -> None:
        """Leaves each run interrupted, in good order."""
        at_work = [*self._at_work]
        for each in at_work:
            with suppress(RuntimeError):  # It has just ended.
                each.cancel()
        for each in at_work:
            each.thread.join()
