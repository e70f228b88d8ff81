"""An app's domain: a model that only its actions change, one at a time, wholly or not at all."""

import inspect
import json
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, PydanticUserError, ValidationError, create_model

from pleach.app.forms import Form, M, plain
from pleach.errors import InputError
from pleach.library.context import Context
from pleach.library.function_node import is_for_context
from pleach.library.introspection.source_locations import caller, place_of
from pleach.library.introspection.state_class import as_json, faults_in
from pleach.projects.ledger import Change, Ledger

F = TypeVar("F", bound=Callable[..., Any])

_MARK = "__pleach_action__"
_NAMED = (inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY)

_acting: ContextVar[str | None] = ContextVar("acting", default=None)


def action(method: F) -> F:
    """Makes a method of an app's domain a button of its page, and a tool of its agent."""
    if not inspect.isfunction(method):
        raise caller().refusal(f"{method!r:.60} cannot be an action", "decorate a plain method")
    lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(test(method) for test in lazy):
        cause = f"the action `{method.__name__}` does not do its work when it is called"
        raise place_of(method).refusal(cause, "write it with a plain `def`, and no `yield`")
    setattr(method, _MARK, True)
    return method


class Action:
    """A method of a domain's model, with the form in which its arguments are given."""

    def __init__(self, name: str, method: Callable[..., Any]) -> None:
        self.name, self.method = name, method
        refusal = place_of(method).refusal
        try:
            _, *parameters = inspect.signature(method, eval_str=True).parameters.values()
        except (NameError, ValueError) as error:
            hint = "give it `self`, and types that are defined at the top of a module"
            raise refusal(f"`{name}` cannot be an action: {error}", hint) from None
        self._for_context = [each.name for each in parameters if is_for_context(each)]
        self.parameters = [each for each in parameters if each.name not in self._for_context]
        fields: dict[str, Any] = {}
        for each in self.parameters:
            if each.annotation is each.empty or each.kind not in _NAMED:
                cause = f"no form can be made for `{each.name}` of `{name}`"
                raise refusal(cause, "give each parameter a name and a type, as in `room: int`")
            fields[each.name] = each.annotation, ... if each.default is each.empty else each.default
        try:
            self.form: Form[BaseModel] = Form(create_model(name, **fields), name, method.__doc__)
        except PydanticUserError:
            cause = f"no form can be made for `{name}`"
            raise refusal(cause, "give its parameters types that JSON can hold") from None

    def apply(self, model: BaseModel, given: BaseModel, context: Context) -> Any:
        token = _acting.set(self.name)
        try:
            return self.method(model, **dict(given), **dict.fromkeys(self._for_context, context))
        finally:
            _acting.reset(token)


class Domain(Generic[M]):
    """An app's data: a Pydantic model whose latest value is read from the log."""

    def __init__(self, kind: type[M]) -> None:
        self.form = Form.with_defaults(kind, "domain")
        members = {name: it for each in reversed(kind.__mro__) for name, it in vars(each).items()}
        self.actions = {
            name: Action(name, it)
            for name, it in members.items()
            if inspect.isfunction(it) and hasattr(it, _MARK)
        }

    def ledger(self, store: Path) -> Ledger:
        return Ledger(store, self.form.name)

    def current(self, store: Path) -> M:
        return self._after(self.ledger(store).latest())

    def perform(self, context: Context, action: Action, arguments: Mapping[str, Any]) -> Any:
        """Applies and logs an action on the run's loop, so the lock's holder never waits for it."""
        if outer := _acting.get():
            raise RuntimeError(f"`{outer}` is an action, so it must call `self.{action.name}`")
        given = action.form.filled(as_json(arguments))
        return context._on_the_loop(partial(self._perform, context, action, given))

    def _perform(self, context: Context, action: Action, given: BaseModel) -> Any:
        run, step, redact = context._step.run, context._step.step, context._step.redact
        if step.id not in run.state.running:  # A function goes on after its time-out.
            raise RuntimeError(f"`{action.name}` was called after its step had ended")
        ledger, arguments = self.ledger(run.store.folder), plain(given)
        with ledger.lock(run.store):
            model = self._after(latest := ledger.latest())
            before = plain(model)
            returned = action.apply(model, given, context)
            told = {"action": action.name, "arguments": arguments, "returned": as_json(returned)}
            try:
                # Twice, since what is logged must be read back, and a validator may change it.
                after = plain(self.form.typed(plain(self.form.typed(plain(model)))))
            except ValidationError as invalid:
                faults = faults_in(invalid).replace("value error, ", "")
                raise ValueError(f"that would make `{self.form.name}` invalid: {faults}") from None
            # Masking it would change the domain behind its user's back.
            if {*redact.found_in(json.dumps(after))} - {*redact.found_in(json.dumps(before))}:
                cause = f"that would put a secret in `{self.form.name}`, and so in the log"
                raise ValueError(cause)
            if after != before:
                ledger.append(run, step, latest, {**redact.throughout(told), "value": after})
        return returned

    def _after(self, change: Change | None) -> M:
        try:
            return self.form.typed(change.data["value"] if change else {})
        except ValidationError as invalid:
            cause = f"the stored `{self.form.name}` no longer fits its class: {faults_in(invalid)}"
            hint = (
                'it is kept: give new fields defaults, or convert it in a `mode="before"` validator'
            )
            raise InputError(cause, hint) from None


class LiveDomain:
    """An app's domain as a running step sees it, in `context.domain`."""

    __slots__ = ("__context", "__domain")

    def __init__(self, domain: Domain[Any], context: Context) -> None:
        self.__domain, self.__context = domain, context

    def __getattr__(self, name: str) -> Any:
        if not (action := self.__domain.actions.get(name)):
            return getattr(self.__now(), name)

        def call(*args: Any, **named: Any) -> Any:
            given = inspect.Signature(action.parameters).bind(*args, **named).arguments
            return self.__domain.perform(self.__context, action, given)

        return call

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_LiveDomain__"):
            raise AttributeError(f"only an action can change `{name}`: write a `@pleach.action`")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return repr(self.__now())

    def __now(self) -> Any:
        return self.__domain.current(self.__context._step.run.store.folder)
