"""Feeds a run to its mirrors while it goes on.

Each has a thread that reads the log as any watcher does, so the run never waits for one. They are
daemons, so one that hangs does not keep the process either.
"""

import asyncio
import logging
import threading
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from pleach.errors import InputError, PleachError
from pleach.integrations.mirrors.addresses import Address
from pleach.integrations.mirrors.interface import Mirror
from pleach.integrations.mirrors.sender import Diverged, Sender, SyncState
from pleach.steps.active_run import ActiveRun
from pleach.store.log import Store
from pleach.store.run import Run

GRACE_SECONDS = 5.0
"""How long a run that has stopped waits for its mirrors, all together."""
_POLL_SECONDS = 0.5
_LONGEST_PAUSE = 30.0
_REST = 20
"""A feed rests so many times as long as it worked, since it shares the run's interpreter."""

log = logging.getLogger("pleach.mirrors")


@asynccontextmanager
async def mirrored(active: ActiveRun) -> AsyncIterator[None]:
    run, config = active.run, active.config
    try:
        addresses = [Address(url, config.env) for url in dict.fromkeys(config.settings.mirrors)]
    except InputError as error:  # Then to none, since the run's request may hold that URL.
        _warn(f"run {run.id} is not mirrored: {error.cause}", error.hint)
        addresses = []
    feeds = [_Feed(address, run, config.project.root) for address in addresses]
    try:
        yield
    finally:
        await _finish(feeds)


async def _finish(feeds: list["_Feed"]) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    for feed in feeds:
        feed.ending.set()
    try:
        while any(feed.thread.is_alive() for feed in feeds) and time.monotonic() < deadline:
            await asyncio.sleep(0.005)
    finally:
        for feed in feeds:
            feed.abandon()


class _Feed:
    def __init__(self, address: Address, run: Run, project: Path) -> None:
        self._address = address
        self._id = run.id
        self._folder = run.store.folder
        self._project = project
        self._complete = self._abandoned = False
        self._failure: PleachError | None = None
        self._refusals: dict[str, PleachError] = {}
        self._pause = _POLL_SECONDS
        self.ending = threading.Event()
        SyncState(run.store, address).note(run.id, 0)
        self.thread = threading.Thread(target=self._keep_trying, name="pleach-mirror", daemon=True)
        self.thread.start()

    def abandon(self) -> None:
        self._abandoned = True
        for refusal in list(self._refusals.values()):
            _warn(refusal.cause, refusal.hint)
        if not self._complete and self._id not in self._refusals:
            failure = self._failure or PleachError(f"the mirror {self._address.name} is too slow")
            later = "the next run catches it up, and so does `pleach mirror push`"
            hint = "; ".join(filter(None, [failure.hint, later]))
            _warn(f"run {self._id} is not fully mirrored: {failure.cause}", hint)

    def _keep_trying(self) -> None:
        while not self._abandoned:
            last = self.ending.is_set()
            try:
                with self._address.connected() as mirror:
                    self._follow(mirror, Store(self._folder))
                return
            except PleachError as error:
                self._failure = error
            if last:
                return
            self.ending.wait(self._pause)
            self._pause = min(2 * self._pause, _LONGEST_PAUSE)

    def _follow(self, mirror: Mirror, store: Store) -> None:
        sync, run, seen = SyncState(store, self._address), Run(store, self._id), 0
        sender = Sender(mirror, sync, run, self._project)
        earlier = [id for id in sync.behind() if id != run.id and id not in self._refusals]
        while not self._abandoned:
            last = self.ending.is_set()  # Read first, so that no event can come after the refresh.
            began = time.thread_time()
            run.refresh()
            if len(run.records) > seen and run.id not in self._refusals:
                self._send(run.id, sender)
                seen, self._failure, self._pause = len(run.records), None, _POLL_SECONDS
            self._complete = last
            if earlier:
                self._catch_up(earlier.pop(), mirror, sync, store)
            elif last:
                return
            else:
                self.ending.wait(max(_POLL_SECONDS, _REST * (time.thread_time() - began)))

    def _catch_up(self, id: str, mirror: Mirror, sync: SyncState, store: Store) -> None:
        try:
            self._send(id, Sender(mirror, sync, Run(store, id), self._project))
        except Exception:  # It is tried only once, or it could keep all the others waiting.
            cause = f"the mirror {self._address.name} could not catch up on run {id}"
            self._refusals[id] = PleachError(
                cause, f"`pleach mirror push {id}` tries, and says why"
            )
            raise

    def _send(self, id: str, sender: Sender) -> None:
        try:
            sender.send()
        except Diverged as refusal:
            self._refusals[id] = refusal


def _warn(cause: str, hint: str) -> None:
    log.warning("warning: %s\n  hint: %s", cause, hint)
