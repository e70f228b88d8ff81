"""Catches what a handler prints, which would break `--json` and could show a secret."""

import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TextIO

_sink: ContextVar[io.StringIO | None] = ContextVar("sink", default=None)


class _Switch:
    """Handlers run side by side, so each write goes by whose it is."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        sink = _sink.get()
        return getattr(sink if sink and name in ("write", "writelines") else self._stream, name)


@contextmanager
def captured(keep: Callable[[str], None]) -> Iterator[None]:
    for name in ("stdout", "stderr"):
        if not isinstance(getattr(sys, name), _Switch):
            setattr(sys, name, _Switch(getattr(sys, name)))
    sink = io.StringIO()
    token = _sink.set(sink)
    try:
        yield
    finally:
        _sink.reset(token)
        if text := sink.getvalue():
            keep(text)
