"""Gives a command, a request or a function the project's secrets that the log holds as masks.

A mask that a model has repeated stays a mask. Otherwise an agent's report that quotes `.env` would
be posted with the real keys in it.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar

from pleach.engine.events import StepId
from pleach.errors import PleachError
from pleach.graph.references import Item, Scope
from pleach.settings.masks import MASK
from pleach.steps.context import StepContext

T = TypeVar("T")


def real_scope(context: StepContext) -> Scope:
    """The step's scope for the point of use. Nothing that is read from it may be logged."""
    return _RealScope(context) if context.redact.project.files else context.scope


def real_value(context: StepContext, given: T) -> T:
    """A part of the step's input, with real secrets as in `real_scope`."""
    return _real(context, given, context.step.parents) if context.redact.project.files else given


class _RealScope(Mapping[str, Any]):
    def __init__(self, context: StepContext) -> None:
        self._context = context

    def __getitem__(self, name: str) -> Any:
        context = self._context
        sources: Iterable[StepId] = context.step.parents
        if name in context.graph.node:
            sources = [step.id for step in context.run.state.finished(context.frame.prefix + name)]
        return _real(context, context.scope[name], sources)

    def __contains__(self, name: object) -> bool:
        return name in self._context.scope

    def __iter__(self) -> Iterator[str]:
        return iter(self._context.scope)

    def __len__(self) -> int:
        return len(self._context.scope)


def _real(context: StepContext, whole: T, sources: Iterable[StepId]) -> T:
    """`sources` are the steps through which the value can have come."""

    @cache
    def said_by_models() -> str:
        outline, blobs = context.active.outline, context.run.blobs
        steps = context.run.state.history(sources)
        theirs = (
            step for step in steps if (node := outline.node(step.node)) and node.calls_a_model
        )
        return repr([(context.run.output(s), s.patch and blobs.get(s.patch)) for s in theirs])

    def meant(mask: str) -> str:
        if mask in said_by_models():
            return mask
        if (secret := context.redact.project.meaning(mask)) is None:
            cause = "its input holds a secret that the project's files no longer have"
            raise PleachError(cause, "`pleach retry` the node that gave it, or start a new run")
        return secret

    def within(value: Any) -> Any:
        match value:
            case str():
                return MASK.sub(lambda mask: meant(mask[0]), value)
            case dict():
                return {within(key): within(item) for key, item in value.items()}
            case list():
                return [*map(within, value)]
            case Item():
                return replace(value, value=within(value.value))
        return value

    real: T = within(whole)
    return real
