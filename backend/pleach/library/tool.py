"""Marks a user's function as a tool, and refuses one that no model could call."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial, wraps
from typing import Any, TypeVar, overload

from pydantic import PydanticUserError

from pleach.library.build import Build
from pleach.library.context import Context
from pleach.library.function_node import is_for_context
from pleach.library.introspection.source_locations import caller, name_of, place_of, underlying
from pleach.nodes.support.python_tool import MARK, Marks, PythonTool
from pleach.steps.context import StepContext

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)

_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


@overload
def tool(function: F, /, *, name: str | None = None, description: str | None = None) -> F: ...
@overload
def tool(*, name: str | None = None, description: str | None = None) -> Callable[[F], F]: ...
def tool(
    function: Any = None, /, *, name: str | None = None, description: str | None = None
) -> Any:
    """Its schema comes from its type hints and its docstring. It can still be called as before."""
    if function is None:
        return partial(tool, name=name, description=description)
    if not callable(function):
        raise caller().refusal(f"{function!r:.60} cannot be a tool", "give a function or a method")
    earlier: Marks = getattr(function, MARK, Marks())
    name = name or earlier.name or name_of(function)
    if not _NAME.fullmatch(name):
        hint = "give it one of up to 64 letters, digits, `_` and `-`: `pleach.tool(f, name=...)`"
        raise place_of(function).refusal(f"`{name}` cannot be the name of a tool", hint)
    marked = _wrapped(function)
    supplied = {**earlier.supplied, **_supplied(function)}
    setattr(marked, MARK, Marks(name, description or earlier.description, supplied))
    _check_annotations(marked, name)
    if not _is_unbound(marked):
        with suppress(NameError):  # A type may be defined further down. An agent looks again.
            _described(marked)
    return marked


def checked_tools(functions: object) -> dict[str, Function]:
    """The functions as tools, by name. Refuses any that a model could not call."""
    if callable(functions) or not hasattr(functions, "__iter__"):
        raise caller().refusal("`tools` is not a list", "write `tools=[function]`")
    tools: dict[str, Function] = {}
    for given in functions:
        function = given if hasattr(given, MARK) and not isinstance(given, partial) else tool(given)
        name = getattr(function, MARK).name
        if _is_unbound(function):
            hint = f"give the method of an object, as in `calendar.{name_of(function)}`"
            raise caller().refusal(f"the tool `{name}` has no object", hint)
        try:
            _described(function)
        except NameError as error:
            hint = "import its types at the top of its module, and not only for type checking"
            raise place_of(function).refusal(f"in the tool `{name}`, {error}", hint) from None
        if tools.setdefault(name, function) is not function:
            hint = "rename one: `pleach.tool(function, name=...)`"
            raise caller().refusal(f"two tools have the name `{name}`", hint)
    return tools


def entries_for(tools: Mapping[str, Function], build: Build) -> list[dict[str, str]]:
    return [{"function": build.function(function, name)} for name, function in tools.items()]


def _wrapped(function: Function) -> Function:
    """A wrapper to mark, since a bound method takes no mark and a function may be two tools."""

    async def awaited(*args: Any, **named: Any) -> Any:
        return await function(*args, **named)

    def called(*args: Any, **named: Any) -> Any:
        return function(*args, **named)

    wrapper = awaited if inspect.iscoroutinefunction(function) else called
    wraps(function)(wrapper)
    if isinstance(function, partial):
        wrapper.__doc__ = underlying(function).__doc__
    return wrapper


def _supplied(function: Function) -> dict[str, Callable[[StepContext], Any]]:
    def always(value: Any) -> Callable[[StepContext], Any]:
        return lambda _: value

    parameters = inspect.signature(function).parameters.values()
    # To Python these are only defaults, which a model could override.
    fixed = function.keywords if isinstance(function, partial) else {}
    contexts = {each.name: Context for each in parameters if is_for_context(each)}
    return {**contexts, **{name: always(value) for name, value in fixed.items()}}


def _is_unbound(function: Function) -> bool:
    return next(iter(inspect.signature(function).parameters), None) in ("self", "cls")


def _check_annotations(function: Function, name: str) -> None:
    place, supplied = place_of(function), getattr(function, MARK).supplied
    for each in [*inspect.signature(function).parameters.values()][_is_unbound(function) :]:
        if each.kind == each.VAR_POSITIONAL:
            cause = f"the tool `{name}` takes `*{each.name}`, and a model names each argument"
            raise place.refusal(cause, f"take a list: `{each.name}: list[str]`")
        if each.annotation is each.empty and each.name not in supplied:
            cause = f"the parameter `{each.name}` of the tool `{name}` has no type"
            raise place.refusal(cause, f"annotate it, as in `{each.name}: str`")


def _described(function: Function) -> PythonTool:
    try:
        return PythonTool(function)
    except PydanticUserError as error:
        said = str(error).partition("\n")[0].partition(". ")[0]
        cause = f"the tool `{getattr(function, MARK).name}` has no schema: {said}"
        hint = "give its parameters types that JSON can hold"
        raise place_of(function).refusal(cause, hint) from None
