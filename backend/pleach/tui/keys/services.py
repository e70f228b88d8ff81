"""Adds a node that reaches a service: a connector, or an operation of an OpenAPI document."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from pleach.errors import InputError
from pleach.extras.authoring.add_connector import add_connector, missing_secrets
from pleach.extras.authoring.add_node import Added
from pleach.extras.authoring.openapi.description import Description, Operation
from pleach.extras.authoring.openapi.inputs import inputs_of
from pleach.extras.authoring.openapi.servers import server_of
from pleach.extras.authoring.scaffold_api import scaffold
from pleach.graph.references import as_text
from pleach.graph.schema.connector_arguments import Argument
from pleach.graph.schema.connectors import CONNECTORS
from pleach.text.formats import first_line
from pleach.tui import threads
from pleach.tui.dialogs import Choice, Dialog, Field, Form, Values, described
from pleach.tui.keys.secrets import ask_for
from pleach.tui.paragraphs import paragraphs, trouble

if TYPE_CHECKING:
    from pleach.tui.app import PleachApp

# Each has a space, so that it is not also the name of an argument.
_ID, _AFTER, _SERVER = "node id", "comes after", "server URL"


async def connector(app: "PleachApp") -> None:
    path, _, selected = app.opened()
    known = {name: each.description for name, each in CONNECTORS.items()}
    if (name := await app.ask(Choice("Add a connector", described(known), str))) is None:
        return
    # A credential is no field: it would be written into the file. Its secret is asked for next.
    asked = [each for each in CONNECTORS[name].arguments if not each.credential]

    def add(values: Values) -> Added:
        given = {each.name: values[each.name] for each in asked if values[each.name]}
        return add_connector(path, name, given, *_placing(values))

    fields = [*map(_argument, asked), *_placing_fields(selected)]
    await _added(app, path, await app.ask(Form(f"Add: {name}", fields, add)))


async def operation(app: "PleachApp") -> None:
    (path, _, selected), local = app.opened(), app.local
    assert local is not None

    def read(values: Values) -> tuple[Description, dict[str, Operation]]:
        from pleach.extras.authoring.openapi.loader import read_description

        if not values["document"]:
            raise InputError("no document is named", "give its address, or its path")
        description = read_description(values["document"], local.folder)
        operations = description.operations or [description.choose(None)]  # For its error.
        return description, {each.route: each for each in operations}

    field = Field("document", "The address or the path of an OpenAPI document.")
    if (found := await app.ask(Form("Add an OpenAPI operation", [field], read))) is None:
        return
    description, operations = found
    options = described({route: each.summary or each.id for route, each in operations.items()})

    def prepare(route: str) -> tuple[str, list[Field], str]:
        chosen, server = operations[route], "required"
        with suppress(InputError):
            server = server_of(description, chosen)
        inputs = {
            each.name: Field(
                each.name,
                f"A value or a reference, of type {each.type}.",
                placeholder="a state key" if each.required else "optional",
            )
            for each in inputs_of(description, chosen)[0]
        }
        return route, list(inputs.values()), server

    if (prepared := await app.ask(Choice("Which operation?", options, prepare))) is None:
        return
    route, inputs, server = prepared

    def add(values: Values) -> Added:
        given = {each.name: values[each.name] for each in inputs if values[each.name]}
        return scaffold(path, description, route, given, values[_SERVER] or None, *_placing(values))

    where = Field(_SERVER, "Where the API is.", placeholder=server)
    fields = [*inputs, where, *_placing_fields(selected)]
    await _added(app, path, await app.ask(Form(f"Add: {first_line(route)}", fields, add)))


def _argument(each: Argument) -> Field:
    default = "" if each.default is None else as_text(each.default)
    choices = f" One of {', '.join(each.choices)}." if each.choices else ""
    return Field(each.name, each.meaning + choices, "", "required" if each.required else default)


def _placing_fields(selected: str) -> list[Field]:
    return [
        Field(_ID, "Its name.", placeholder="a free one"),
        Field(_AFTER, "The nodes that it comes after, with commas.", selected, "the last node"),
    ]


def _placing(values: Values) -> tuple[str | None, list[str]]:
    return values[_ID] or None, values[_AFTER].replace(",", " ").split()


async def _added(app: "PleachApp", path: Path, added: Added | None) -> None:
    if added is None:
        return
    assert app.local is not None
    missing = partial(missing_secrets, added, app.local.options.env_file)
    await app.open(path, added.id)
    if added.notes:
        notes = paragraphs(trouble(cause, hint, kind="note") for cause, hint in added.notes)
        await app.ask(Dialog[None](f"Added {added.id}", notes))
    for name in await threads.reading(missing):
        await ask_for(app, name)
    unset = [f"k sets {', '.join(names)}."] if (names := await threads.reading(missing)) else []
    app.note(" ".join([f"Added {added.id}.", *unset]))
