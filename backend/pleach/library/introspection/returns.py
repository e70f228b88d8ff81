"""What a function is seen to return, from its annotation and its source, without calling it."""

import ast
import inspect
import types
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from functools import lru_cache
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from typing_extensions import is_typeddict

from pleach.library.introspection.source_locations import SourceLine, excerpt_of, underlying
from pleach.store.request import Excerpt

UNKNOWN = object()

PLAIN_TYPES = (str, int, float, bool, list, dict)

_BY_SYNTAX = {ast.JoinedStr: str, ast.List: list, ast.ListComp: list, ast.DictComp: dict}


@dataclass(frozen=True)
class Write:
    """One state key that a function is seen to set, and where in its source."""

    key: str
    value: object
    """The value itself, `UNKNOWN`, or else its type."""
    place: SourceLine


@dataclass
class Returns:
    """The state keys and the signals that a function is seen to return."""

    writes: list[Write] = field(default_factory=list)
    always_written: set[str] = field(default_factory=set)
    signals: dict[str, SourceLine] = field(default_factory=dict)
    complete: bool = False
    """It can give no other signal."""


def signal_name(signal: str | Enum) -> str:
    if isinstance(signal, Enum):
        return signal.value if isinstance(signal.value, str) else signal.name
    return signal


def returns_of(function: Callable[..., Any]) -> Returns:
    excerpt, plain = excerpt_of(function), underlying(function)
    # A decorator may return something other than what it wraps.
    if hasattr(function, "__wrapped__"):
        return Returns()
    seen, place = _from_source(excerpt, plain.__name__), SourceLine(excerpt.file, excerpt.line)
    found = Returns([*seen.writes], seen.always_written, {**seen.signals}, seen.complete)
    for part in _parts(_hints(plain).get("return")):
        if get_origin(part) is Literal or (inspect.isclass(part) and issubclass(part, Enum)):
            named = map(signal_name, get_args(part) or part)
            found.signals = dict.fromkeys(named, place) | found.signals
            found.complete = True
        elif is_typeddict(part):
            for key, hint in _hints(part).items():
                kind = get_origin(hint) or hint
                found.writes.append(Write(key, kind if kind in PLAIN_TYPES else UNKNOWN, place))
    return found


def _hints(annotated: Any) -> dict[str, Any]:
    with suppress(NameError, TypeError):
        return get_type_hints(annotated)
    return {}


def _parts(hint: Any) -> Iterator[Any]:
    if get_origin(hint) in (Union, types.UnionType, tuple):
        for each in get_args(hint):
            yield from _parts(each)
    else:
        yield hint


@lru_cache(maxsize=256)
def _from_source(excerpt: Excerpt, name: str) -> Returns:
    try:  # Inside a block, so that it parses however it is indented.
        indented = excerpt.text[:1].isspace()
        block = ast.parse(f"if 1:\n{excerpt.text}" if indented else f"\n{excerpt.text}").body[0]
    except (SyntaxError, IndexError):
        return Returns()
    function = block.body[0] if isinstance(block, ast.If) else block
    if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef) or function.name != name:
        return Returns()
    found, patches = Returns(complete=True), []
    for statement in _returns_in(function):
        value, place = (
            statement.value,
            SourceLine(excerpt.file, excerpt.line + statement.lineno - 2),
        )
        patches += _read(value, place, found)
    if patches and isinstance(function.body[-1], ast.Return):
        found.always_written = set.intersection(*patches)
    return found


def _returns_in(node: ast.AST) -> Iterator[ast.Return]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Return):
            yield child
        elif not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _returns_in(child)


def _read(value: ast.expr | None, place: SourceLine, found: Returns) -> list[set[str]]:
    """Notes what the expression shows, and gives the keys of each patch that it may be."""
    match value:
        case ast.IfExp(body=one, orelse=other):
            return [*_read(one, place, found), *_read(other, place, found)]
        case ast.Tuple(elts=[patch, signal]):
            _read(signal, place, found)
            return _read(patch, place, found) if isinstance(patch, ast.Dict) else [set()]
        case ast.Dict(keys=keys, values=values):
            writes = [
                Write(key.value, _shown(each), place)
                for key, each in zip(keys, values, strict=True)
                if isinstance(key, ast.Constant) and isinstance(key.value, str)
            ]
            found.writes += writes
            return [{write.key for write in writes}]
        case ast.Constant(value=str(name)):
            found.signals.setdefault(name, place)
        case None | ast.Constant(value=None):
            pass
        case _:
            found.complete = False
    return [set()]


def _shown(value: ast.expr) -> object:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(value)
    return _BY_SYNTAX.get(type(value), UNKNOWN)
