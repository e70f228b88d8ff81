"""Turns plain values into a `Graph`, keeping what it can so that later checks still run."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from pleach.errors import suggest
from pleach.graph.diagnostics import Code, Location, Report
from pleach.graph.schema.connector_arguments import TRUTHS
from pleach.graph.schema.connectors import CONNECTORS
from pleach.graph.schema.nodes import ShellNode
from pleach.graph.schema.workflow import NODE_TYPES, AnyNode, Edge, Graph

Model = TypeVar("Model", bound=BaseModel)

_TYPE_FOR = {
    "command": "shell",
    "prompt": "agent",
    "url": "api",
    "handler": "function",
    "connector": "connector",
}


def parse(data: object, report: Report) -> Graph:
    """Nodes and edges keep their indexes, even broken ones, because locations rely on them."""
    if not isinstance(data, dict):
        if data is not None:
            report.add(Code.BAD_VALUE, (), "a workflow is a mapping", "start it with `nodes:`")
        return Graph()
    nodes = [_node(raw, at, report) for at, raw in _items(data, "nodes", report)]
    edges = [_salvage(Edge, raw, at, report) for at, raw in _items(data, "edges", report)]
    rest = {key: value for key, value in data.items() if key not in ("nodes", "edges")}
    graph = _salvage(Graph, rest, (), report) or Graph()
    nowhere = Edge.model_validate({"from": "", "to": ""})
    return graph.model_copy(
        update={"nodes": tuple(nodes), "edges": tuple(edge or nowhere for edge in edges)}
    )


def _items(data: dict[str, Any], key: str, report: Report) -> list[tuple[Location, object]]:
    items = data.get(key) or []
    if not isinstance(items, list):
        report.add(Code.BAD_VALUE, (key,), f"`{key}` must be a list", "start each entry with `- `")
        return []
    return [((key, index), item) for index, item in enumerate(items)]


def _node(raw: object, at: Location, report: Report) -> AnyNode:
    stand_in = ShellNode(id=f"node{at[-1]}", command="true")
    if not isinstance(raw, dict):
        report.add(Code.BAD_VALUE, at, "a node must be a mapping", "write it out, with its `type`")
        return stand_in
    name = str(raw.get("type") or "task")
    if name != "task" and isinstance(check := raw.get("check"), str):
        # It may be a command or a boolean, and nobody means the command `yes`, which never ends.
        raw = raw | {"check": TRUTHS.get(check.lower(), check)}
    if name == "map" and raw.get("node") is not None:
        raw = raw | {"node": _node(raw["node"], (*at, "node"), report)}
    if name == "agent" and isinstance(team := raw.get("subagents"), list):
        subagents = [_subagent(sub, (*at, "subagents", n), report) for n, sub in enumerate(team)]
        raw = raw | {"subagents": subagents}
    if name in NODE_TYPES:
        return _salvage(NODE_TYPES[name], raw, at, report) or stand_in
    message = f"unknown node type `{name}`"
    hint = suggest(name, NODE_TYPES)
    if name in CONNECTORS:
        hint = f"write `type: connector` and `connector: {name}`, with its `args`"
    report.add(Code.UNKNOWN_TYPE, (*at, "type"), message, hint)
    wiring = {key: raw[key] for key in ("id", "needs") if key in raw}
    return _salvage(ShellNode, wiring | {"command": "true"}, at, report) or stand_in


def _subagent(raw: object, at: Location, report: Report) -> AnyNode:
    if isinstance(raw, dict) and raw.get("type") == "agent":
        raw = {"prompt": "<input.text>"} | raw
    return _node(raw, at, report)


def _salvage(model: type[Model], raw: object, at: Location, report: Report) -> Model | None:
    """Validates `raw`; on errors, reports them and goes on without the keys at fault."""
    if not isinstance(raw, dict):
        hint = f"its keys are {', '.join(_keys(model))}"
        report.add(Code.BAD_VALUE, at, "this must be a mapping", hint)
        return None
    given = {key: value for key, value in raw.items() if value is not None}
    try:
        return model.model_validate(given)
    except ValidationError as invalid:
        errors = invalid.errors()
    for code, where, message, hint in explain(model, given, errors):
        report.add(code, (*at, *where), message, hint)
    faulty = {key for error in errors for key in error["loc"][:1]}
    try:
        return model.model_validate({k: v for k, v in given.items() if k not in faulty})
    except ValidationError:
        return None


def explain(
    model: type[BaseModel], data: object, errors: Sequence[ErrorDetails]
) -> Iterator[tuple[Code, Location, str, str]]:
    """Pydantic's errors in the words of the file: a code, a location, a message and a hint."""
    places = [_written_place(data, error) for error in errors]
    for index, (where, error) in enumerate(zip(places, errors, strict=True)):
        # A union fails once for each alternative; the most specific failure says the most.
        deeper = any(len(other) > len(where) and other[: len(where)] == where for other in places)
        if deeper or where in places[:index]:
            continue
        key = next((part for part in reversed(where) if isinstance(part, str)), "")
        if error["type"] == "extra_forbidden":
            hint = suggest(key, _keys(_model_at(model, where[:-1])))
            if key in _TYPE_FOR and model is NODE_TYPES["task"]:
                hint = f"add `type: {_TYPE_FOR[key]}`, or say what to do in `task`"
            yield Code.UNKNOWN_KEY, where, f"unknown key `{key}`", hint
        elif error["type"] == "missing":
            yield Code.BAD_VALUE, where, f"`{key}` is missing", f"add `{key}`"
        else:
            hint = error["msg"].removeprefix("Value error, ").replace("Input", "it")
            hint = hint.replace("valid tuple", "list").replace("valid dictionary", "mapping")
            if key in ("version", "retry") and re.fullmatch(r"'\d+'", repr(error["input"])):
                hint = "write the number without quotes"
            message = f"`{key}` cannot be {error['input']!r:.60}"
            yield Code.BAD_VALUE, where, message, hint.partition(" or instance of")[0]


def _written_place(data: Any, error: ErrorDetails) -> Location:
    """An error's location, less the names of union alternatives that pydantic puts in it."""
    place: list[str | int] = []
    for part in error["loc"]:
        in_list = isinstance(data, list) and isinstance(part, int)
        if in_list or (isinstance(data, dict) and part in data):
            place.append(part)
            data = data[part]
    return (*place, error["loc"][-1]) if error["type"] == "missing" else tuple(place)


def _model_at(model: type[BaseModel], where: Location) -> type[BaseModel]:
    for part in where:
        if part in model.model_fields:
            model = next(_models_in(model.model_fields[str(part)].annotation), model)
    return model


def _models_in(annotation: object) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models_in(argument)


def _keys(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]
