"""Adds an `api` node to a workflow file, from an operation of an OpenAPI document.

The document is a stranger's text. It gives keys, escaped parts of the URL and defaults of the
state, none of which is scanned for holes. Every reference and secret is named here.
"""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pleach.errors import InputError, listed, suggest
from pleach.extras.authoring.add_node import Added, append
from pleach.extras.authoring.openapi.description import Description, Operation
from pleach.extras.authoring.openapi.inputs import (
    FORM,
    Input,
    credentials_of,
    inputs_of,
    is_json,
    slug,
)
from pleach.extras.authoring.openapi.outputs import outputs_of
from pleach.extras.authoring.openapi.servers import PLACEHOLDER, inert, server_of
from pleach.graph.references import holes_in
from pleach.graph.state import convert

_TOKEN = r"[A-Za-z0-9!#%&'*+.^_`|~-]+"
_KEYS = {"query": "params", "header": "headers", "form": "form", "field": "json_body"}
_RESERVED = ("end", "abort", "state", "input", "self", "item")


@dataclass
class _Draft:
    values: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By place, and then by the document's name."""
    state: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[tuple[str, str]] = field(default_factory=list)

    def put(self, place: str, name: str, value: Any) -> None:
        if place in ("header", "cookie") and not re.fullmatch(_TOKEN, name):
            raise InputError(
                f"the document has a {place} that HTTP does not allow", "correct it", detail=name
            )
        self.values.setdefault(place, {})[name] = value

    def declare(self, taken: Input) -> str:
        """Declares a state key for an input, and returns its name."""
        key = slug(taken.name) or "value"
        while key in self.state or key in _RESERVED or key[0].isdecimal():
            key = f"{taken.place}_{key}"
        self.state[key] = {"type": taken.type}
        given = taken.default
        finite = isinstance(given, str | int) or (isinstance(given, float) and math.isfinite(given))
        if taken.required and finite:
            with suppress(ValueError):
                self.state[key]["default"] = convert(given, taken.type)
        if taken.required and "default" not in self.state[key]:
            self.state[key]["required"] = True
        return key


def scaffold(
    path: Path,
    description: Description,
    operation: str | None = None,
    given: Mapping[str, str] | None = None,
    server: str | None = None,
    id: str | None = None,
    after: Sequence[str] = (),
) -> Added:
    """`given` has values or references for some inputs, in place of state keys."""
    chosen, draft = description.choose(operation), _Draft()
    base = server.rstrip("/") if server else server_of(description, chosen)
    if not re.match(r"(?i)https?://.", base) and not any(holes_in(base)):
        raise InputError("the server is not a web address", "write it like https://api.example.com")
    inputs, media = inputs_of(description, chosen)
    _sign_in(draft, description, chosen, base)
    _take(
        draft,
        [each for each in inputs if each.name not in draft.values.get(each.place, ())],
        given or {},
    )
    node = _node(draft, chosen, base, media)
    if output := outputs_of(description, chosen):
        node["output"] = output
    stem = slug(chosen.id) or slug(chosen.route.lower())
    stem = f"api_{stem}" if stem in _RESERVED or stem[0].isdecimal() else stem
    added = append(path, node, stem, id, after, draft.state)
    if shared := [key for key in draft.state if key not in added.inputs]:
        cause = f"it sends {listed(shared)}, which the workflow's state had already"
        draft.notes.append((cause, "if that is not meant, change the node"))
    return replace(added, notes=tuple(draft.notes))


def _sign_in(draft: _Draft, description: Description, operation: Operation, base: str) -> None:
    credentials = credentials_of(description, operation)
    if credentials is None:
        draft.notes.append(("its way of signing in needs more than a secret", "add it to the node"))
    # Named for the host, so that no document can ask for a secret that was set for another.
    host = re.sub(r"[^a-z0-9]+", "_", base.lower().split("://")[-1].split("/")[0]).strip("_")
    for each in credentials or ():
        name = f"{host}__{slug(each.scheme) or 'key'}"
        draft.put(each.place, each.name, f"{each.prefix}secret://{name}")
        if each.prefix == "Basic ":
            hint = "make it with `printf USER:PASSWORD | base64`"
            draft.notes.append((f"the secret `{name}` is a login in Base64", hint))


def _take(draft: _Draft, inputs: list[Input], given: Mapping[str, str]) -> None:
    names = dict.fromkeys(each.name for each in inputs)
    for name in given.keys() - names:
        raise InputError(f"the operation takes no `{name}`", suggest(name, names))
    fields = [each for each in inputs if each.place == "field"]
    if fields and not any(each.required or each.name in given for each in fields):
        inputs = [
            *(each for each in inputs if each not in fields),
            Input("body", "body", "dict", True),
        ]
    left_out, unset = [], []
    for each in inputs:
        if each.name in given:
            draft.put(each.place, each.name, _typed(each, given[each.name]))
        elif each.required or each.place == "query":  # A query leaves out what has no value.
            draft.put(each.place, each.name, f"<state.{(key := draft.declare(each))}>")
            unset += [key] if each.required and "default" not in draft.state[key] else []
        else:
            left_out.append(each.name)
    if unset:
        hint = "give each an --input or a `default`"
        draft.notes.append((f"the operation requires {listed(unset, 20)}", hint))
    if left_out:
        hint = "to send one, add it to the node, or give NAME=VALUE when you scaffold it"
        draft.notes.append((f"it leaves out the optional {listed(left_out, 20)}", hint))


def _typed(taken: Input, text: str) -> Any:
    if any(holes_in(text)):
        return text
    try:
        return quote(text, safe="") if taken.place == "path" else convert(text, taken.type)
    except ValueError as error:
        raise InputError(f"bad value for `{taken.name}`: {error}", "correct it") from None


def _node(draft: _Draft, operation: Operation, base: str, media: str | None) -> dict[str, Any]:
    values = draft.values
    parts = PLACEHOLDER.split(operation.path.partition("#")[0])
    route = (values["path"][part] if n % 2 else inert(part) for n, part in enumerate(parts))
    if cookies := values.get("cookie"):
        draft.put("header", "Cookie", "; ".join(f"{name}={cookies[name]}" for name in cookies))
    plain = re.match(r"[\w.+-]+/[\w.+-]+", media or "")
    if plain and plain[0] not in ("application/json", FORM):
        draft.put("header", "Content-Type", plain[0])
    node = {"type": "api", "method": operation.method, "url": base + "".join(route)}
    sent: dict[str, Any] = {key: values[place] for place, key in _KEYS.items() if place in values}
    if "body" in values:
        sent["json_body" if is_json(media or "") else "body"] = values["body"]["body"]
    return node | sent
