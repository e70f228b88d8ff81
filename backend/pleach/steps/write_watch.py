"""Notices what a user's code is about to write in the project, so that it has a diff and an undo.

One audit hook hears of each write before it happens. It acts only inside a `Watch`, so a step that
writes nothing reads and copies nothing. Where it cannot see, the whole project is compared.
"""

import asyncio
import math
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from functools import cache, wraps
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from weakref import WeakKeyDictionary

from pleach.errors import InputError
from pleach.settings import folders
from pleach.steps.context import StepContext
from pleach.workspace.files.paths import is_git_metadata
from pleach.workspace.shared.direct_writes import DirectWrites, Writer

MOST_ON_A_GUESS = 1_000_000_000
"""Bytes to copy for code that may well write nothing: a database's reader, or a graph in Python."""

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_current: "ContextVar[Watch | None]" = ContextVar("watch")
"""None in Pleach's own code. A new thread has no value, and goes by who started it."""
_starters: "WeakKeyDictionary[threading.Thread, Watch]" = WeakKeyDictionary()
_open: dict["Watch", None] = {}


class Watch:
    """One call of a user's code: what it writes in the project, and the backup of that."""

    _writes: tuple[DirectWrites, Writer] | None = None
    _is_blind = False

    def __init__(self, context: StepContext) -> None:
        self._context = context

    def __enter__(self) -> None:
        _listen()
        _open[self] = None
        self._token = _current.set(self)

    def __exit__(self, *_: object) -> None:
        _current.reset(self._token)
        del _open[self]

    @property
    def has_written(self) -> bool:
        return self._writes is not None

    async def end(self) -> None:
        if self._writes:
            writes, writer = self._writes
            try:
                await asyncio.to_thread(writes.end, writer)
            finally:
                writes.log(self._context.changed_the_project)

    def go_blind(self) -> None:
        """Call it before anything starts whose writes Python does not see."""
        if self._is_blind or not (begun := self._begin()):
            return
        (writes, writer), context = begun, self._context
        most = MOST_ON_A_GUESS if context.request.script else None
        try:
            writes.begin_blind(writer, context.active.config.sandbox.home, most)
        except InputError as error:
            cause = f"what other programs write for this run has no undo, since {error.cause}"
            writes.warn(writer.step, cause, error.hint)
        self._is_blind = True

    def keep(self, file: str, in_place: bool = False, most: float = math.inf) -> None:
        root = self._context.project.root
        if not (place := Path(file)).is_relative_to(root) or place == root:
            return
        path = place.relative_to(root).as_posix()
        if "__pycache__" in place.parts or is_git_metadata(path):
            return
        if not place.is_relative_to(folders.home()) and (begun := self._begin()):
            begun[0].keep(begun[1], path, in_place, most)

    def _begin(self) -> tuple[DirectWrites, Writer] | None:
        """None for a thread that has outlived its run."""
        if self._writes is None:
            writes = DirectWrites.of(self._context.project, self._context.run.id)
            begun = writes, Writer(self._context.step.id)
            self._writes = self._writes or begun  # Another of its threads may have been quicker.
        return self._writes if self._writes[0].is_running else None


@asynccontextmanager
async def comparing(context: StepContext) -> AsyncIterator[None]:
    """Around the work of a program on the host."""
    watch = Watch(context)
    try:
        await asyncio.to_thread(watch.go_blind)
        yield
    finally:
        await watch.end()


@contextmanager
def unwatched() -> Iterator[None]:
    """For Pleach's own work, and the tasks that it starts."""
    token = _current.set(None)
    try:
        yield
    finally:
        _current.reset(token)


@cache
def _listen() -> None:
    """A hook cannot be removed, so a process that calls no user's code never gets it."""
    sys.addaudithook(_hear)
    start = threading.Thread.start

    @wraps(start)
    def start_watched(thread: threading.Thread) -> None:
        if watch := _watching():
            _starters[thread] = watch
        start(thread)

    # A thread inherits no context, and Python 3.11 has no audit event for its start.
    threading.Thread.start = start_watched  # type: ignore[assignment, method-assign]
    if sys.platform != "win32":
        os.register_at_fork(after_in_child=lambda: _current.set(None))


def _hear(event: str, arguments: tuple[Any, ...]) -> None:
    if event in _ACTIONS and (watch := _watching()):
        with unwatched():
            _ACTIONS[event](watch, *arguments)


def _watching() -> Watch | None:
    try:
        return _current.get()
    except LookupError:
        watch = _starters.get(threading.current_thread()) if _starters else None
    # A pool's thread may by now work for a later call.
    return watch if not watch or watch in _open else next(reversed([*_open]), watch)


def _located(path: Any, folder: int = -1, follow: bool = False) -> str:
    """The real path that an argument names. Empty if it names none."""
    with suppress(OSError, TypeError, ValueError):  # The call itself then says what is wrong.
        if isinstance(path, int):
            return _path_of(path)
        whole = os.path.join(_path_of(folder) if folder >= 0 else "", os.fsdecode(path))
        parent, name = os.path.split(whole.rstrip("/"))
        if follow or name in (os.curdir, os.pardir):
            return os.path.realpath(whole)
        return os.path.join(os.path.realpath(parent), name)
    return ""


def _path_of(descriptor: int) -> str:
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.readlink(f"/proc/self/fd/{descriptor}")


def _written(watch: Watch, path: Any, folder: int = -1) -> None:
    watch.keep(_located(path, folder, follow=True), in_place=True)


def _opened(watch: Watch, path: Any, _mode: object, flags: int) -> None:
    if flags & _WRITING and not isinstance(path, int):
        _written(watch, path)


def _moved(watch: Watch, old: Any, new: Any, old_folder: int, new_folder: int) -> None:
    source, target = _located(old, old_folder), _located(new, new_folder)
    walk = () if os.path.islink(source) else os.walk(source)
    inside = (os.path.join(top, name) for top, *names in walk for name in (*names[0], *names[1]))
    for path in (source, *inside) if source and target else ():
        watch.keep(path, in_place=True)  # Under its new name, it may be.
        watch.keep(target + path.removeprefix(source))


def _linked(watch: Watch, old: Any, new: Any, old_folder: int, new_folder: int) -> None:
    _written(watch, old, old_folder)
    watch.keep(_located(new, new_folder))


def _connected(watch: Watch, database: Any) -> None:
    name = os.fsdecode(database) if isinstance(database, str | bytes | os.PathLike) else ""
    if name.startswith("file:"):
        address = urlsplit(name)
        is_unwritten = {"mode=ro", "mode=memory", "immutable=1"} & {*address.query.split("&")}
        name = "" if is_unwritten else unquote(address.path)
    if name not in ("", ":memory:") and (file := _located(name, follow=True)):
        for suffix in ("", "-wal", "-shm", "-journal"):
            watch.keep(file + suffix, in_place=True, most=MOST_ON_A_GUESS)


_PROGRAMS = (
    *("subprocess.Popen", "os.system", "os.posix_spawn", "os.spawn", "os.fork", "os.forkpty"),
    *("os.startfile", "_posixsubprocess.fork_exec", "_winapi.CreateProcess"),
)
_ACTIONS: dict[str, Callable[..., None]] = {
    "open": _opened,
    "os.truncate": lambda watch, path, _length: _written(watch, path),
    "os.chmod": lambda watch, path, _mode, folder: _written(watch, path, folder),
    "_winapi.CopyFile2": lambda watch, _old, new, _flags: _written(watch, new),
    "os.remove": lambda watch, path, folder: watch.keep(_located(path, folder)),
    "os.rmdir": lambda watch, path, folder: watch.keep(_located(path, folder)),
    "os.mkdir": lambda watch, path, _mode, folder: watch.keep(_located(path, folder)),
    "os.symlink": lambda watch, _to, path, folder: watch.keep(_located(path, folder)),
    "os.rename": _moved,
    "os.link": _linked,
    "sqlite3.connect": _connected,
    **dict.fromkeys(_PROGRAMS, lambda watch, *_: watch.go_blind()),
}
