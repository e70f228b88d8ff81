"""A worker's process: takes tickets from Temporal, and calls on their owners."""

import asyncio
import os
import socket
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import lru_cache
from itertools import count
from pathlib import Path

from pleach.integrations.workers import temporal  # First, since it explains a missing package.

# isort: split
from filelock import FileLock
from msgspec.structs import replace
from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.worker import Worker
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidHandshake

from pleach.config.options import Options
from pleach.config.run_config import choose_backend, load_run_config, require_sandbox
from pleach.errors import in_bytes
from pleach.integrations.workers import protocol
from pleach.integrations.workers.project_cache import ProjectCache
from pleach.integrations.workers.replica import OwnerLink, RunCache
from pleach.integrations.workers.step_runner import StepRunner
from pleach.integrations.workers.tickets import Token
from pleach.projects.handle import ProjectHandle
from pleach.projects.process import cancel_on_signals
from pleach.runtime.step_events import explained
from pleach.settings.folders import home
from pleach.store.request import Request
from pleach.store.run import Record
from pleach.workspace.git.command import git_version
from pleach_sandbox.folders import remove_tree

_DAY = 86400
_EXPIRED = "expired"
_BEGUN = "begun"
"""A file in a project's cache, as old as the cache is."""


def serve(options: Options, tell: Callable[[str], None]) -> None:
    """Takes steps until a signal comes. Those that it has then go back to their owners."""
    with _own_folder() as folder:
        asyncio.run(_Service(folder, options, tell).until_signalled())


@contextmanager
def _own_folder() -> Iterator[Path]:
    """The first cache folder that no other worker has, so that a restart finds its files again."""
    (home() / "workers").mkdir(parents=True, exist_ok=True, mode=0o700)
    for number in count():
        lock = FileLock(home() / "workers" / f"{number}.lock")
        with suppress(TimeoutError):
            lock.acquire(blocking=False)
            break
    try:
        (folder := home() / "workers" / str(number)).mkdir(exist_ok=True)
        for pattern in (_EXPIRED, "*/scratch", "*/layers/step-*"):  # What a crash has left.
            for left in list(folder.glob(pattern)):
                remove_tree(left)
        yield folder
    finally:
        lock.release()


class _Service:
    def __init__(self, folder: Path, options: Options, tell: Callable[[str], None]) -> None:
        self._folder, self._tell = folder, tell
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._handle = ProjectHandle(folder)
        self._handle.root = folder  # Even if that lies in some repository.
        own = Request(settings=options.settings, env_file=options.env_file)
        self._config = config = load_run_config(self._handle, own)
        self._token = Token(config.env)
        git_version()
        self._own = replace(own, backend=choose_backend(config, require_sandbox(config.sandbox)))
        # By an owner's certificate, since the next owner may have lost the log's last few events.
        self._known: Callable[[str], RunCache] = lru_cache(maxsize=8)(lambda _: RunCache())
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._users = Counter[str]()
        self._counting = threading.Lock()

    async def until_signalled(self) -> None:
        jobs, queue = self._config.settings.jobs, self._token.queue
        client = await temporal.connect(self._config.env, queue, quiet=False)
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(jobs + 1))
        self._sweep()
        async with Worker(
            client,
            task_queue=queue,
            activities=[self._take],
            max_concurrent_activities=jobs,
            max_concurrent_activity_task_polls=1,
        ):
            waiting = asyncio.create_task(asyncio.sleep(float("inf")))
            cancel_on_signals(waiting)
            self._tell(f"Worker {self._name} is ready, and takes up to {jobs} at a time.")
            await asyncio.wait([waiting])

    @activity.defn(name=temporal.ACTIVITY)
    async def _take(self, signed: str) -> None:
        """Temporal keeps what this raises, so that says nothing about the step."""
        if not (ticket := self._token.verified(signed)):
            self._tell("Refused a ticket that is not signed with the token.")
            raise _refusal("the ticket is not signed with the worker's token")
        try:
            link = await connect(
                f"wss://{ticket.address}/{self._token.claim(ticket)}",
                ssl=ticket.trust(),
                proxy=None,
                max_size=None,
                open_timeout=temporal.SILENCE_SECONDS / 2,
                **protocol.LINK,
            )
        except (OSError, InvalidHandshake) as error:
            self._tell(f"Cannot reach a run's owner at {ticket.address}: {error}")
            raise _refusal(f"{self._name} cannot reach {ticket.address}") from None
        stop, known = threading.Event(), self._known(ticket.certificate)
        async with link:
            step = asyncio.create_task(asyncio.to_thread(self._step, OwnerLink(link), known, stop))
            while not step.done():
                activity.heartbeat()
                try:
                    await asyncio.wait([step], timeout=temporal.SILENCE_SECONDS / 5)
                except asyncio.CancelledError:
                    stop.set()

    def _step(self, link: OwnerLink, known: RunCache, stop: threading.Event) -> None:
        title = "A step"
        try:
            had = len(known.records)
            told: protocol.Briefing = link.ask(protocol.Begin(self._name, had), protocol.Briefing)
            new = [Record(told.run, seq, *each) for seq, each in enumerate(told.records, had + 1)]
            known.records[had : had + len(new)] = new  # Another step may just have added them.
            self._tell(f"{(title := f'{told.run} {told.step}')} started")
            with self._using(told.project) as folder:
                cache = ProjectCache(folder, self._turns[told.project], link, told)
                runner = StepRunner(self._handle, self._own, link, told, known, cache)
                ending = runner.carry_out(stop)
            how = "finished" if isinstance(ending, protocol.Finish) else "went back unfinished"
            fetched = f"{cache.fetched_files:,} files, {in_bytes(cache.fetched_bytes)}"
            self._tell(f"{title} {how} (fetched {fetched})")
        except ConnectionClosed:
            self._tell(f"{title} was dropped: its owner is gone")
        except Exception as error:
            trouble = explained(error)
            self._tell(f"{title} was dropped: {trouble.cause}\n{trouble.detail}".strip())
        self._sweep()

    @contextmanager
    def _using(self, project: str) -> Iterator[Path]:
        folder = self._folder / project[:16]
        with self._counting:
            self._users[folder.name] += 1
        try:
            if not (folder / _BEGUN).exists():
                folder.mkdir(exist_ok=True)
                (folder / _BEGUN).touch()
            yield folder
        finally:
            with self._counting:
                self._users[folder.name] -= 1

    def _sweep(self) -> None:
        """A cache holds only copies, so an old one goes whole, and is fetched again if need be."""
        oldest = time.time() - self._config.settings.keep_days * _DAY
        with self._counting:
            for begun in list(self._folder.glob(f"*/{_BEGUN}")):
                if not self._users[begun.parent.name] and begun.stat().st_mtime <= oldest:
                    remove_tree(begun.parent.rename(self._folder / _EXPIRED))


def _refusal(why: str) -> ApplicationError:
    return ApplicationError(why, category=ApplicationErrorCategory.BENIGN)
