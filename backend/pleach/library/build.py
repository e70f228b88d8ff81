"""Gives names to a program's objects, so that a graph's definition can be plain data."""

import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pleach.library.introspection.source_locations import caller, excerpt_of, name_of
from pleach.models.providers import PYTHON
from pleach.steps.program import Program
from pleach.store.request import Excerpt

if TYPE_CHECKING:
    from pydantic_ai.models import Model


class Build:
    """Collects a program's objects under names while its graph is compiled.

    The same program must get the same names in every process, or it could not be resumed.
    """

    def __init__(self, program: Program | None = None) -> None:
        self.program = program or Program()
        self.sources: dict[str, Excerpt] = {}

    def step(self, id: str, function: Callable[..., Any], call: Callable[..., Any]) -> str:
        handler = self._name(function, id)
        self.program.steps[handler] = call
        return handler

    def function(self, function: Callable[..., Any], name: str = "") -> str:
        """Registers a function, and gives its handler, which ends in `name` or else its own."""
        for handler, known in self.program.functions.items():
            if known is function:
                return handler
        handler = self._name(function, name)
        self.program.functions[handler] = function
        return handler

    def reducer(self, key: str, function: Callable[..., Any], reduce: Callable[..., Any]) -> str:
        handler = self._name(function, key)
        self.program.reducers[handler] = reduce
        return handler

    def check(self, check: Callable[[Any], Any]) -> str:
        """Registers a check of Pleach's own, which has no source to show."""
        names = (f"pleach:check_{number}" for number in count(1))
        return next(n for n in names if self.program.functions.setdefault(n, check) == check)

    def model(self, model: "str | Model") -> str:
        if isinstance(model, str):
            return model
        if not hasattr(model, "model_name"):
            hint = 'give a name such as "openai/gpt-5", or a pydantic-ai model'
            raise caller().refusal(f"{model!r:.60} is not a model", hint)
        first, models = f"{PYTHON.name}/{model.model_name}", self.program.models
        names = (f"{first}-{number}" if number > 1 else first for number in count(1))
        return next(name for name in names if models.setdefault(name, model) is model)

    def _name(self, function: Callable[..., Any], role: str) -> str:
        excerpt = excerpt_of(function)
        # Its module's name depends on how it was imported, and a notebook's cell has no file.
        file = Path(excerpt.file)
        stem = _identifier(file.parent.name if file.stem == "__init__" else file.stem)
        module = stem if file.suffix == ".py" and not file.stem.isdecimal() else "main"
        own = ".".join(
            dict.fromkeys(_identifier(each) for each in (name_of(function), role) if each)
        )
        names = (f"{module}{f'_{number}' if number > 1 else ''}:{own}" for number in count(1))
        handler = next(name for name in names if name not in self.sources)
        self.sources[handler] = excerpt
        return handler


def _identifier(text: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", text.strip("<>")) or "_"
