"""A user's class of state, as the keys that the engine knows and the values that the log holds."""

import dataclasses
import inspect
import operator
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Annotated, Any, Generic, TypeVar, get_args, get_origin, get_type_hints

from pydantic import BaseModel, PydanticUserError, TypeAdapter, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic_core import PydanticSerializationError, to_json, to_jsonable_python

from pleach.errors import InputError, suggest
from pleach.graph.schema.fields import Reducer
from pleach.graph.state import Values
from pleach.library.introspection.source_locations import caller

S = TypeVar("S")

_BUILT_IN: dict[tuple[object, object], Reducer] = {
    (operator.add, list): "extend",
    (operator.add, int): "sum",
    (operator.add, float): "sum",
    (operator.or_, dict): "merge_dict",
}
"""The engine has these itself, so no step needs to record what they gave."""
_KEEP = {("append", list), ("extend", list), ("sum", int), ("sum", float), ("merge_dict", dict)}


def as_json(value: object) -> Any:
    """Raises `ValueError` for what JSON cannot hold."""
    try:
        return to_jsonable_python(value, by_alias=False, round_trip=True)
    except PydanticSerializationError as error:
        raise ValueError(str(error)) from None


def faults_in(invalid: ValidationError) -> str:
    def said(location: tuple[int | str, ...], message: str) -> str:
        where = f"`{'.'.join(map(str, location))}`: " if location else ""
        return f"{where}{message[:1].lower()}{message[1:]}"

    return "; ".join(said(each["loc"], each["msg"]) for each in invalid.errors()[:5])


class Field:
    """One field of a state class, with its type, its default and its reducer."""

    def __init__(
        self, name: str, type: Any, marks: list[Any], default: Callable[[], Any] | None
    ) -> None:
        self.name, self.type, self.default = name, type, default
        self.adapter: TypeAdapter[Any] = TypeAdapter(self.type)
        self.reducer: Reducer | None = None
        self.function: Callable[[Any, Any], Any] | None = None
        self.update_type = self.type
        for mark in marks:
            self._take(mark)
        self._update: TypeAdapter[Any] = TypeAdapter(self.update_type)

    def _take(self, mark: Any) -> None:
        if isinstance(mark, str) and mark in get_args(Reducer):
            self.reducer = mark  # type: ignore[assignment]
            self.update_type = item_type(self.type) if mark == "append" else self.type
        elif callable(mark) and not inspect.isclass(mark):
            self.reducer = _BUILT_IN.get((mark, get_origin(self.type) or self.type))
            if self.reducer is None:
                self.reducer, self.function = "last", mark
                self.update_type = _second_parameter(mark, self.name)

    def update(self, value: object) -> Any:
        """Gives an update as JSON, or raises `ValueError` if it is of the wrong type."""
        try:
            # Through JSON, where a tuple is a list and a mapping can be a model, but "3" is no 3.
            text = to_json(as_json(value))
            return as_json(self._update.validate_json(text, strict=True, by_name=True))
        except ValidationError as invalid:
            raise ValueError(faults_in(invalid)) from None

    def is_all_of(self, schema: Mapping[str, Any]) -> bool:
        """Whether the schema asks only for its type, which its reducer is certain to keep."""
        bare = schema["schema"] if schema["type"] == "default" else schema
        keeps = self.reducer is None or (self.reducer, get_origin(self.type) or self.type) in _KEEP
        return keeps and bare == self.adapter.core_schema

    def reduce(self, old: Any, new: Any) -> Any:
        assert self.function is not None
        adapter = self.adapter if self.update_type is Any else self._update
        try:
            new = adapter.validate_json(to_json(new), strict=True, by_name=True)
        except ValidationError:  # With no annotation, it may be an item and not a whole.
            new = deepcopy(new)
        try:
            reduced = self.function(self.adapter.validate_json(to_json(old), by_name=True), new)
        except Exception as error:
            raise ValueError(f"its reducer raised {error!r}") from None
        return as_json(reduced)


class StateClass(Generic[S]):
    """Converts between a user's state class and the plain values that the log holds."""

    def __init__(self, kind: type[S]) -> None:
        self.kind = kind
        try:
            self.fields = {field.name: field for field in _fields_of(kind)}
            self._adapter = TypeAdapter(kind)
        except (NameError, PydanticUserError) as error:
            cause = f"the log cannot hold `{kind.__name__}`: {str(error).partition('. ')[0]}"
            hint = "give its fields types that JSON can hold, defined at the top of a module"
            raise caller().refusal(cause, hint) from None

    @cached_property
    def unconstrained(self) -> set[str]:
        """The fields that no update of the right type can make the whole state invalid through."""
        whole: Any = self._adapter.core_schema
        rules = whole.get("post_init") or whole.get("config", {}).keys() - {"title"}
        if whole["type"] != "dataclass" or rules or whole["schema"]["type"] != "dataclass-args":
            return set()
        asked = {each["name"]: each["schema"] for each in whole["schema"]["fields"]}
        return {name for name, field in self.fields.items() if field.is_all_of(asked[name])}

    def typed(self, values: Values) -> S:
        """Builds the state as a deep copy, so that nothing done to it can reach another step."""
        known = {name: values[name] for name in self.fields if name in values}
        return self._adapter.validate_json(to_json(known), by_name=True)

    def schema_of_inputs(self) -> dict[str, Any] | None:
        """The JSON Schema of the fields that have no default."""
        needed: dict[str, Any] = {n: (f.type, ...) for n, f in self.fields.items() if not f.default}
        return create_model(self.kind.__name__, **needed).model_json_schema() if needed else None

    def starting(self, inputs: Mapping[str, Any] | S | None) -> Values:
        given = {} if inputs is None else inputs
        for name in given if isinstance(given, Mapping) else ():
            if name not in self.fields:
                cause = f"`{self.kind.__name__}` has no field `{name}`"
                raise InputError(cause, suggest(name, self.fields))
        try:
            state = self._adapter.validate_python(given, by_name=True)
            values = {name: as_json(getattr(state, name)) for name in self.fields}
            return {name: as_json(getattr(self.typed(values), name)) for name in self.fields}
        except ValueError as error:
            said = faults_in(error) if isinstance(error, ValidationError) else error
            cause = f"bad inputs for `{self.kind.__name__}`: {said}"
            raise InputError(cause, "correct `inputs`") from None


def item_type(sequence: Any) -> Any:
    return next(iter(get_args(sequence)), Any)


def _fields_of(kind: type[Any]) -> Iterator[Field]:
    if inspect.isclass(kind) and issubclass(kind, BaseModel):
        for name, info in kind.model_fields.items():
            optional = not info.is_required() and not info.default_factory_takes_validated_data
            yield Field(
                name, info.annotation, info.metadata, _default_of(info) if optional else None
            )
    elif inspect.isclass(kind) and dataclasses.is_dataclass(kind):
        if not kind.__dataclass_params__.frozen:  # type: ignore[attr-defined]
            cause = f"`{kind.__name__}` is not frozen, though a node changes it only by a patch"
            raise caller().refusal(cause, "write `@dataclass(frozen=True)`")
        hints = get_type_hints(kind, include_extras=True)
        for field in (each for each in dataclasses.fields(kind) if each.init):
            whole = hints[field.name]
            plain, *marks = get_args(whole) if get_origin(whole) is Annotated else (whole,)
            yield Field(field.name, plain, marks, _default_of(field))
    else:
        hint = "give the class of a frozen dataclass or of a Pydantic model"
        raise caller().refusal(f"{kind!r:.60} cannot be a graph's state", hint)


def _default_of(field: Any) -> Callable[[], Any] | None:
    if isinstance(field.default, FieldInfo):  # Pydantic's `Field`, in a dataclass.
        return None if field.default.is_required() else _default_of(field.default)
    if callable(field.default_factory):
        return field.default_factory  # type: ignore[no-any-return]
    return None if field.default is dataclasses.MISSING else lambda: field.default


def _second_parameter(reducer: Callable[..., Any], field: str) -> Any:
    try:
        signature = inspect.signature(reducer, eval_str=True)
    except (NameError, ValueError):  # `max` has no signature.
        return Any
    try:
        *_, name = signature.bind(None, None).arguments
    except TypeError:
        cause = f"the reducer of `{field}` does not take two arguments"
        raise caller().refusal(cause, "it takes the value so far, and the update") from None
    parameter = signature.parameters[name]
    return Any if parameter.annotation is parameter.empty else parameter.annotation
