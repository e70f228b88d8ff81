"""The type that an agent's answer must have."""

from typing import Any, Generic, cast

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_json

from pleach.errors import InputError, PleachError
from pleach.graph.state import Values
from pleach.library.build import Build
from pleach.library.introspection.source_locations import caller
from pleach.library.introspection.state_class import S, as_json, faults_in

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


class AnswerType(Generic[S]):
    """Turns a Python type into an agent's output schema, and the answer back into that type."""

    def __init__(self, kind: type[S]) -> None:
        try:
            self._adapter = TypeAdapter(kind)
            schema = self._adapter.json_schema()
        except (NameError, PydanticUserError):
            hint = "give a Pydantic model, a dataclass, or another type that JSON can hold"
            raise caller().refusal(f"{kind!r:.60} cannot be an agent's output", hint) from None
        # Without either, it would be read as the format's own `{field: type}`.
        self._schema = schema if "properties" in schema else _DIALECT | schema

    def written(self, build: Build) -> dict[str, Any]:
        return {"output_schema": self._schema, "checked_by": build.check(self._checked)}

    def typed(self, value: Any) -> S:
        return self._adapter.validate_json(to_json(value), by_name=True)

    def _checked(self, value: Any) -> Any:
        """Runs the class's own validators, which its schema cannot express."""
        try:
            return as_json(self.typed(value))
        except ValidationError as invalid:
            raise ValueError(faults_in(invalid)) from None


def answer_in(values: Values, output: AnswerType[S] | None, name: str) -> S:
    if output is None:
        return cast(S, None)
    if values.get("result") is None:
        raise PleachError(f"`{name}` has not answered", "see `result.status` and `result.problems`")
    return output.typed(values["result"])


def no_inputs(name: str, inputs: object) -> Values:
    if inputs:
        raise InputError(f"`{name}` takes no `inputs`", "say it in the text")
    return {}
