"""Where in a user's program something is written."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

from pleach.graph.diagnostics import Code, Diagnostic, InvalidGraph
from pleach.store.request import Excerpt

_OWN = str(Path(__file__).parents[2])


@dataclass(frozen=True)
class SourceLine:
    """A file and a line in the user's program, at which a diagnostic can point."""

    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"

    def fault(self, code: Code, message: str, hint: str) -> Diagnostic:
        return Diagnostic(code, message, hint, self.file, self.line)

    def refusal(self, message: str, hint: str, code: Code = Code.BAD_VALUE) -> InvalidGraph:
        return InvalidGraph([self.fault(code, message, hint)])


@dataclass(frozen=True)
class Origin:
    """The module whose import builds a graph."""

    file: Path
    module: str | None


def caller() -> SourceLine:
    frame = next(_outside_frames())
    return SourceLine(frame.f_code.co_filename, frame.f_lineno)


def origin() -> Origin:
    top = next((each for each in _outside_frames() if each.f_code.co_name == "<module>"), None)
    names = top.f_globals if top else {}
    if not (file := Path(names.get("__file__") or "")).is_file() or file.suffix != ".py":
        return Origin(Path(caller().file).absolute(), None)
    spec = names.get("__spec__")
    return Origin(file.absolute(), spec.name if spec else file.stem)


def _outside_frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        # `Graph[State](...)` passes through `typing`.
        own = (
            frame.f_code.co_filename.startswith(_OWN) or frame.f_globals.get("__name__") == "typing"
        )
        if not own:
            yield frame
        frame = frame.f_back


def underlying(function: Callable[..., Any]) -> Any:
    """What a partial, a decorator or a callable object comes down to."""
    found: Any = inspect.unwrap(function)
    if isinstance(found, partial):
        return underlying(found.func)
    return found if inspect.isroutine(found) or inspect.isclass(found) else found.__call__


def code_of(function: Callable[..., Any]) -> CodeType | None:
    return getattr(underlying(function), "__code__", None)


def name_of(function: Callable[..., Any]) -> str:
    name: str = underlying(function).__name__
    return type(function).__name__ if name == "__call__" else name


def place_of(function: Callable[..., Any]) -> SourceLine:
    code = code_of(function)
    return SourceLine(code.co_filename, code.co_firstlineno) if code else caller()


def excerpt_of(function: Callable[..., Any]) -> Excerpt:
    place, code = place_of(function), code_of(function)
    return Excerpt(place.file, place.line, _text_of(code, place.file) if code else "")


@lru_cache(maxsize=256)
def _text_of(code: CodeType, _file: str) -> str:
    """With the file in the key, since equal code from two files is equal to Python."""
    with suppress(OSError, SyntaxError):
        return inspect.getsource(code)
    return ""
