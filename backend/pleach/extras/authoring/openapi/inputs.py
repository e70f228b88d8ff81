"""What an operation takes: its parameters, its body's fields and its credentials."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pleach.errors import InputError
from pleach.extras.authoring.openapi.description import (
    Description,
    Object,
    Operation,
    listing,
    mapping,
    text,
)
from pleach.extras.authoring.openapi.servers import PLACEHOLDER
from pleach.graph.schema.fields import StateType

FORM = "application/x-www-form-urlencoded"
_TYPES: dict[str, StateType] = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
}
_NOT_PARAMETERS = ("accept", "content-type", "authorization")


@dataclass(frozen=True)
class Input:
    """One value that an operation takes, and where in the request it goes."""

    name: str
    place: str
    """`path`, `query`, `header`, `cookie`, `form`, `field` (of JSON) or `body` (all of it)."""
    type: StateType
    required: bool
    default: Any = None


@dataclass(frozen=True)
class Credential:
    """Where an operation's security scheme expects its secret, and with what prefix."""

    scheme: str
    place: str
    name: str
    prefix: str = ""


def slug(name: str) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower()
    return re.sub(r"[^a-z0-9]+", "_", words)[:56].strip("_")


def is_json(media: str) -> bool:
    return re.fullmatch(r"(?i)(application/([\w.+-]+\+)?json|\*/\*) *(;.*)?", media) is not None


def inputs_of(description: Description, operation: Operation) -> tuple[list[Input], str | None]:
    """The operation's inputs, and the media type of its body if it has one."""
    declared = {
        (text(each.get("in")), text(each.get("name"))): each
        for at in (operation.shared, operation.own)
        for each in (description.need(one, "a parameter") for one in listing(at.get("parameters")))
    }
    in_path = PLACEHOLDER.findall(operation.path)
    for name in in_path:
        declared.setdefault(("path", name), {})
    found = [
        _parameter(description, place, name, each)
        for (place, name), each in declared.items()
        if (name in in_path if place == "path" else place in ("query", "header", "cookie"))
        and not (place == "header" and name.lower() in _NOT_PARAMETERS)
    ]
    content = _content(description, operation, declared)
    if not content:
        return found, None
    usable = (each for each in content if not each.startswith("multipart/"))
    media = min(usable, key=lambda each: (not is_json(each), each != FORM), default=None)
    if media is None:
        hint = "send it with curl, in a `shell` node"
        raise InputError(
            "the operation takes only multipart uploads, which `api` cannot send", hint
        )
    return [*found, *_body(description, media, mapping(content[media]).get("schema"))], media


def credentials_of(description: Description, operation: Operation) -> list[Credential] | None:
    """The first choice that needs only secrets. None if there is no such choice."""
    data = description.data
    choices = listing(operation.own.get("security", data.get("security")))
    known = data.get("securityDefinitions") or mapping(data.get("components")).get(
        "securitySchemes"
    )
    if not choices or {} in choices:
        return []
    for choice in map(mapping, choices):
        schemes = {name: description.follow(mapping(known).get(name)) or {} for name in choice}
        found = [each for name in choice if (each := _credential(name, schemes[name]))]
        if len(found) == len(choice):
            return found
    return None


def _credential(name: str, scheme: Object) -> Credential | None:
    kind, place = text(scheme.get("type")), text(scheme.get("in"))
    kind = text(scheme.get("scheme")).lower() if kind == "http" else kind
    if kind == "apiKey" and place in ("header", "query", "cookie"):
        return Credential(name, place, text(scheme.get("name")))
    if kind in ("basic", "bearer", "oauth2", "openIdConnect"):
        return Credential(
            name, "header", "Authorization", "Basic " if kind == "basic" else "Bearer "
        )
    return None


def _parameter(description: Description, place: str, name: str, declared: Object) -> Input:
    schema = description.flat(declared if description.is_swagger else declared.get("schema"))
    repeated = declared.get("explode", declared.get("style", "form") == "form")
    if description.is_swagger:
        repeated = declared.get("collectionFormat") == "multi"
    kind = _type(description, schema)
    if kind in ("dict", "any") or (kind == "list" and not (place == "query" and repeated)):
        kind = "str"  # It is typed as it goes on the wire, such as `1,2,3`.
    required = place == "path" or declared.get("required") is True
    return Input(name, place, kind, required, schema.get("default"))


def _content(
    description: Description, operation: Operation, declared: dict[tuple[str, str], Object]
) -> Object:
    if not description.is_swagger:
        body = description.need(operation.own.get("requestBody"), "the request's body")
        return mapping(body.get("content"))
    consumes = [
        *map(text, listing(operation.own.get("consumes", description.data.get("consumes"))))
    ]
    if fields := {name: each for (place, name), each in declared.items() if place == "formData"}:
        required = [name for name, each in fields.items() if each.get("required") is True]
        schema = {"properties": fields, "required": required}
        return {media: {"schema": schema} for media in consumes or [FORM] if not is_json(media)}
    bodies = (each for (place, _), each in declared.items() if place == "body")
    return {media: body for body in bodies for media in consumes or ["application/json"]}


def _body(description: Description, media: str, written: Any) -> Iterator[Input]:
    schema = description.flat(written)
    if media != FORM and not is_json(media):
        yield Input("body", "body", "str", True)
        return
    fields = dict.fromkeys(schema["required"]) | schema["properties"]
    varies = "oneOf" in schema or "anyOf" in schema
    if media != FORM and (varies or not fields):
        yield Input("body", "body", _type(description, schema), True)
        return
    for name, each in fields.items():
        if not (inner := description.flat(each)).get("readOnly"):
            kind, required = _type(description, inner), name in schema["required"]
            yield Input(
                name, "form" if media == FORM else "field", kind, required, inner.get("default")
            )


def _type(description: Description, schema: Object) -> StateType:
    """The one type that a schema allows, perhaps beside null; or else `any`."""
    choices = [*listing(schema.get("anyOf")), *listing(schema.get("oneOf"))]
    named = set[str]()
    for each in [schema] if "type" in schema or not choices else map(description.flat, choices):
        kinds = each.get("type", "object" if each["properties"] else "")
        named.update(map(text, listing(kinds) or [kinds]))
    named.discard("null")
    return _TYPES.get(named.pop(), "any") if len(named) == 1 else "any"
