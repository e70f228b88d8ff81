"""A user's function as a node: checked when it is added, and called when its step runs."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from functools import partial
from itertools import takewhile
from typing import Any, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from pleach.errors import PleachError, listed, suggest
from pleach.graph.diagnostics import Code, Diagnostic, InvalidGraph
from pleach.graph.state import Values, patched
from pleach.library.context import Context
from pleach.library.introspection.returns import (
    PLAIN_TYPES,
    UNKNOWN,
    Write,
    returns_of,
    signal_name,
)
from pleach.library.introspection.source_locations import name_of, place_of
from pleach.library.introspection.state_class import Field, StateClass, faults_in, item_type
from pleach.nodes.support.handlers import guarded
from pleach.steps.context import Result, StepContext
from pleach.steps.real_values import real_scope

_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_RETURNS = "return a patch (a dict), a signal (a string or an Enum), both as a pair, or None"


def is_for_context(parameter: inspect.Parameter) -> bool:
    if parameter.annotation is parameter.empty:
        return parameter.name == "context"
    return parameter.annotation in (Context, "Context", "pleach.Context")


class FunctionCall:
    """A node's function, with the code that passes it the state and reads what it returns."""

    def __init__(
        self, function: Callable[..., Any], state_class: StateClass[Any], over: Field | None
    ) -> None:
        """With `over`, it is called for each item of that field."""
        self.function, self.name, self.place = function, name_of(function), place_of(function)
        self.returns = returns_of(function)
        self.routed: dict[str, None] = {}
        """The signals that have edges."""
        self.goes_on_anyway = False
        self._state_class = state_class
        self._item = TypeAdapter(item_type(over.type)) if over else None
        self._signature = inspect.signature(function)
        self._given = list(self._parameters(["item", "state"] if over else ["state"]))
        taken = takewhile(dict(self._given).__contains__, self._signature.parameters)
        self._by_position = [n for n in taken if self._signature.parameters[n].kind in _POSITIONAL]
        if faults := [fault for write in self.returns.writes for fault in self._faults_of(write)]:
            raise InvalidGraph(faults)

    def _parameters(self, offered: list[str]) -> Iterator[tuple[str, str]]:
        """Each one's name, and what it is given."""
        for name, each in self._signature.parameters.items():
            if is_for_context(each):
                yield name, "context"
            elif each.default is not each.empty or each.kind in _VARIADIC:
                continue
            elif offered:
                yield name, offered.pop(0)
            else:
                cause = f"nothing can be given to `{name}` of `{self.name}`"
                takes = "an item, then the state" if self._item else "the state"
                raise self.place.refusal(cause, f"it takes {takes}, and a `pleach.Context`")

    def _faults_of(self, write: Write) -> Iterator[Diagnostic]:
        fields, given = self._state_class.fields, write.value
        if write.key not in fields:
            cause = f"`{self.name}` updates `{write.key}`, which is no field of its state"
            yield write.place.fault(Code.UNKNOWN_STATE_KEY, cause, suggest(write.key, fields))
            return
        wanted = get_origin(fields[write.key].update_type) or fields[write.key].update_type
        cause = f"`{self.name}` gives `{write.key}` a value of the wrong type"
        if isinstance(given, type):
            if wanted in PLAIN_TYPES and given is not wanted and (given, wanted) != (int, float):
                hint = f"it takes {wanted.__name__}, not {given.__name__}"
                yield write.place.fault(Code.BAD_VALUE, cause, hint)
        elif given is not UNKNOWN:
            try:
                fields[write.key].update(given)
            except ValueError as error:
                yield write.place.fault(Code.BAD_VALUE, cause, str(error))

    def unrouted(self) -> Iterator[Diagnostic]:
        for signal, place in self.returns.signals.items():
            if signal not in self.routed:
                cause = f"`{self.name}` gives the signal `{signal}`, which leads nowhere"
                yield place.fault(Code.UNKNOWN_SIGNAL, cause, self._how_to_route(signal))

    def _how_to_route(self, signal: str) -> str:
        if self._item:
            return "an item of a map gives only a patch"
        edge = f'add `graph.edge({self.name}, TARGET, on="{signal}")`, where it may be `pleach.END`'
        return f"{edge}; or {suggest(signal, self.routed)}" if self.routed else edge

    async def __call__(self, context: StepContext) -> Result:
        given = {name: self._argument(what, context) for name, what in self._given}
        work = partial(self.function, *map(given.pop, self._by_position), **given)
        context.doing(self.name)
        returned = await guarded(context, self.name, work, context.active.threads)
        patch, signal = self._split(returned)
        self._check_signal(signal)
        values = self._checked(patch, context)
        output = {"patch": values} | ({} if signal is None else {"signal": signal})
        return Result(output, patches=[values] if values else [])

    def _argument(self, what: str, context: StepContext) -> Any:
        scope = real_scope(context)
        try:
            if what == "item" and self._item:
                return self._item.validate_json(to_json(scope["item"].value), by_name=True)
            return self._state_class.typed(scope["state"]) if what == "state" else Context(context)
        except ValidationError as invalid:
            cause = f"the {what} that `{self.name}` is to be given is not valid"
            hint = "correct the node that wrote it, or the field's type"
            raise PleachError(cause, hint, detail=faults_in(invalid)) from None

    def _split(self, returned: object) -> tuple[Mapping[str, Any], str | None]:
        match returned:
            case (Mapping() | None as patch, str() | Enum() | None as signal):
                return patch or {}, None if signal is None else signal_name(signal)
            case Mapping():
                return returned, None
            case str() | Enum() | None:
                return self._split((None, returned))
        raise self._misuse(f"returned a `{type(returned).__name__}`", _RETURNS)

    def _check_signal(self, signal: str | None) -> None:
        if signal is None and self.routed and not self.goes_on_anyway:
            raise self._misuse("gave no signal", f"return one of {listed(self.routed)}")
        if signal is not None and signal not in self.routed:
            hint = f"return one of {listed(self.routed)}" if self.routed else _RETURNS
            raise self._misuse("gave a signal that leads nowhere", hint, f"it gave {signal!r:.200}")

    def _checked(self, patch: Mapping[str, Any], context: StepContext) -> Values:
        fields, values = self._state_class.fields, {}
        for key, value in patch.items():
            if key not in fields:
                cause = f"updates `{key!s:.60}`, which is no field of its state"
                raise self._misuse(cause, suggest(str(key), fields))
            try:
                values[key] = fields[key].update(value)
            except ValueError as error:
                cause = f"gives `{key}` a value of the wrong type"
                raise self._misuse(cause, "correct it, then resume the run", str(error)) from None
        if not self._state_class.unconstrained.issuperset(values):
            reducers = context.active.outline.reducers
            after = patched(context.graph.keys, context.scope["state"], [values], reducers)
            try:
                self._state_class.typed(after)
            except ValidationError as invalid:
                hint = "correct it, then resume the run"
                raise self._misuse("makes the state invalid", hint, faults_in(invalid)) from None
        return values

    def _misuse(self, what: str, hint: str, detail: str = "") -> PleachError:
        return PleachError(f"`{self.name}` ({self.place}) {what}", hint, detail=detail)
