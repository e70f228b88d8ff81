"""Catches what a handler prints, which would break `--json` and could show a secret."""

import io
import logging
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import IO, Any, TextIO

_sink: ContextVar[io.StringIO | None] = ContextVar("sink", default=None)


class _Switch:
    """Handlers run side by side, so each write goes by whose it is."""

    def __init__(self, stream: TextIO, redact: Callable[[str], str] = str) -> None:
        self._stream = stream
        self._redact = redact

    def write(self, text: str) -> int:
        sink = _sink.get()
        return sink.write(text) if sink else self._stream.write(self._redact(text))

    def fileno(self) -> int:
        return _from_programs().fileno() if _sink.get() else self._stream.fileno()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def set_streams_aside(redact: Callable[[str], str]) -> None:
    """Moves Pleach's own output off descriptors 1 and 2, which a handler's programs inherit."""
    for number, name in ((1, "stdout"), (2, "stderr")):
        if not isinstance(stream := getattr(sys, name), _Switch):
            stream.flush()
            own = os.fdopen(os.dup(number), "w", 1, stream.encoding, "replace")
            os.dup2(_from_programs().fileno(), number)
            setattr(sys, name, _Switch(own, redact))
    # A handler that turns logging on must not get every request's URL with it, or our locks.
    for library in ("httpx", "httpx2", "httpcore", "httpcore2", "filelock"):
        logging.getLogger(library).setLevel(logging.WARNING)


@contextmanager
def captured(keep: Callable[[str], None]) -> Iterator[None]:
    if not _from_programs.cache_info().currsize:  # The streams are a user's own program's.
        yield
        return
    for name in ("stdout", "stderr"):  # The live view puts streams of its own there.
        if not isinstance(getattr(sys, name), _Switch):
            setattr(sys, name, _Switch(getattr(sys, name)))
    sink = io.StringIO()
    token = _sink.set(sink)
    try:
        yield
    finally:
        _sink.reset(token)
        file = _from_programs()
        file.seek(0)
        text = sink.getvalue() + file.read().decode(errors="replace")
        file.truncate(0)
        if text:
            keep(text)


@cache
def _from_programs() -> IO[bytes]:
    """Which handler's program wrote here is not known, so it goes to the next that ends."""
    return tempfile.TemporaryFile("a+b", buffering=0)
