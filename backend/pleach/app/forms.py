"""A Pydantic model as a form: its fields for the page, and its faults by field."""

import inspect
from collections.abc import Iterator, Mapping
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, PydanticUserError, ValidationError
from pydantic_core import to_json

from pleach.config.form_errors import BadFields
from pleach.errors import suggest
from pleach.library.introspection.source_locations import caller
from pleach.library.introspection.state_class import faults_in

M = TypeVar("M", bound=BaseModel)


class Form(Generic[M]):
    """Describes a Pydantic model's fields for the page, and validates what was filled in."""

    def __init__(self, kind: type[M], name: str, description: str | None) -> None:
        self.kind, self.name = kind, name
        self.description = " ".join(inspect.cleandoc(description or "").split("\n\n")[0].split())
        try:
            self.schema = kind.model_json_schema(by_alias=False)
        except PydanticUserError as error:
            cause = f"the log cannot hold `{name}`: {str(error).splitlines()[0]}"
            raise caller().refusal(cause, "give it types that JSON can hold") from None
        if any(part.get("writeOnly") is True for part in _parts(self.schema)):
            cause = f"`{name}` has a secret in it, and the log holds none"
            raise caller().refusal(cause, "read it from the environment where it is used")

    @staticmethod
    def with_defaults(kind: type[M], option: str) -> "Form[M]":
        if not (inspect.isclass(kind) and issubclass(kind, BaseModel)):
            cause = f"{kind!r:.60} cannot be an app's `{option}`"
            raise caller().refusal(cause, "give the class of a Pydantic model")
        form = Form(kind, kind.__name__, kind.__doc__)
        try:
            form.typed({})
        except ValidationError as invalid:
            cause = f"`{form.name}` has no value to start with: {faults_in(invalid)}"
            raise caller().refusal(cause, "give each field a valid default") from None
        return form

    def typed(self, values: Mapping[str, Any]) -> M:
        """Builds the model through JSON, so that it shares nothing with the values."""
        return self.kind.model_validate_json(to_json(values), by_name=True)

    def filled(self, values: Mapping[str, Any]) -> M:
        """As `typed`, for what a person has given."""
        for name in sorted(values.keys() - self.kind.model_fields.keys()):
            hint = suggest(name, self.kind.model_fields)
            raise BadFields(f"`{self.name}` has no field `{name}`", hint, {name: "Unknown field"})
        try:
            return self.typed(values)
        except ValidationError as invalid:
            fields: dict[str, str] = {}
            for fault in invalid.errors():
                name, *inner = [*map(str, fault["loc"])] or [""]
                said = fault["msg"].removeprefix("Value error, ")
                fields.setdefault(name, f"{'.'.join(inner)}: {said}" if inner else said)
            cause = f"bad values for `{self.name}`: {faults_in(invalid)}"
            raise BadFields(cause, "correct them", fields) from None


def plain(model: BaseModel) -> dict[str, Any]:
    """The model as JSON values. One of the wrong type is left for validation to find."""
    return model.model_dump(mode="json", by_alias=False, round_trip=True, warnings=False)


def _parts(schema: object) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        yield schema
    if isinstance(schema, dict | list):
        for inner in schema.values() if isinstance(schema, dict) else schema:
            yield from _parts(inner)
