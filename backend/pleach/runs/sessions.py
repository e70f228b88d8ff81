"""A session's runs, which take place one at a time."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

from filelock import FileLock, Timeout

from pleach.errors import InputError
from pleach.projects.handle import ProjectHandle
from pleach.store.cache import digest
from pleach.store.run import Run

_POLL_SECONDS = 0.05

_within: ContextVar[tuple[FileLock, ...]] = ContextVar("within", default=())
"""The locks of the turns that this code was called from."""


def turn_ids(handle: ProjectHandle, user: str | None, session: str) -> list[str]:
    return handle.store.index.turns(user, session) if handle.has_store else []


def first_turns(handle: ProjectHandle, user: str | None) -> list[Run]:
    """The first run of each of a user's sessions, the most recently used session first."""
    sessions = handle.store.index.sessions(user) if handle.has_store else []
    return [Run(handle.store, turn_ids(handle, user, session)[0]) for session in sessions]


@asynccontextmanager
async def taking_a_turn(
    handle: ProjectHandle, user: str | None, session: str
) -> AsyncIterator[None]:
    """Waits for any other turn to stop, in whichever process it is."""
    # Apart from the store's own locks, any of which keeps `gc` from tidying up after the turn.
    path = handle.store.folder / "sessions" / digest([user, session])
    if any(outer.is_locked and outer.lock_file == str(path) for outer in _within.get()):
        cause = f"a turn of session `{session}` sent to that session, and would wait for itself"
        raise InputError(cause, "send it after the turn, or to another session")
    lock = FileLock(path, thread_local=False)
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            await asyncio.sleep(_POLL_SECONDS)
    token = _within.set((*_within.get(), lock))
    try:
        yield
    finally:
        _within.reset(token)
        lock.release()
