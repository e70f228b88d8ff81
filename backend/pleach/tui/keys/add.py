"""Adds a node or an edge to the open file."""

from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from pleach.errors import InputError, listed
from pleach.graph.schema.workflow import NODE_TYPES
from pleach.graph.topology import ABORT, END
from pleach.tui import graph_edits
from pleach.tui.dialogs import Choice, Field, Form, Values, described
from pleach.tui.keys.services import connector

if TYPE_CHECKING:
    from pleach.tui.app import PleachApp

_USUAL = {"task": ("check",), "api": ("method",), "critic": ("criteria",), "human": ("choices",)}
"""By type: the optional keys that are asked for along with the required ones."""
_EXAMPLES = {
    "artifact": "<draft.text>",
    "branches": "[{if: tries > 2, goto: end}, {else: NODE}]",
    "check": "pytest -q",
    "choices": "approve, reject",
    "handler": "module:name",
    "method": "GET",
    "node": "{type: shell, command: echo <item>}",
    "options": "{NODE: when to choose it, end: when to stop}",
    "over": "<state.items>",
    "seconds": "30s",
    "workflow": "other.yaml",
}


async def node(app: "PleachApp") -> None:
    path, graph, selected = app.opened()
    types = {name: kind.__doc__ or "" for name, kind in NODE_TYPES.items()}
    if (type := await app.ask(Choice("Add a node", described(types), str))) is None:
        return
    if type == "connector":
        await connector(app)
        return
    names = (f"{type}_{number}" if number > 1 else type for number in count(1))
    keys = (*NODE_TYPES[type].required, *_USUAL.get(type, ()))
    fields = [
        Field("id", "Its name.", next(name for name in names if name not in graph.node)),
        *(Field(key, f"Such as: {_EXAMPLES[key]}" if key in _EXAMPLES else "") for key in keys),
        Field("needs", f"The nodes that it comes after, of {listed(graph.node, 12)}.", selected),
        Field("more", "Any other keys, as YAML. Such as: timeout: 30s, retry: 2"),
    ]
    if id := await app.ask(Form(f"Add: {type}", fields, partial(graph_edits.add_node, path, type))):
        await app.open(path, id)
        app.note(f"Added {id}.")


async def edge(app: "PleachApp") -> None:
    path, graph, selected = app.opened()
    nodes = {id: f"{node.type}: {node.summary}" for id, node in graph.node.items()}
    source = selected or await app.ask(Choice("Connect from", described(nodes), str))
    if source is None:
        return
    others = {id: about for id, about in nodes.items() if id != source}
    ends = {source: "Itself, as a loop", END: "Ends this path", ABORT: "Ends the run as rejected"}
    target = await app.ask(Choice(f"Connect {source} to", described(others | ends), str))
    if target is None:
        return
    title = f"Connect {source} to {target}"
    connect = partial(graph_edits.connect, path, source, target)

    def take(way: str) -> str:
        if way != "when…":
            connect(on_error=way == "on error")
        return way

    def on_condition(values: Values) -> bool:
        if not values["when"]:
            raise InputError("the condition is empty", "type one, or press Esc")
        connect(when=values["when"])
        return True

    ways = {
        "always": f"Once {source} has finished",
        "when…": "Only if a condition holds",
        "on error": f"Only if {source} fails",
    }
    way = await app.ask(Choice(title, described(ways), take))
    field = Field("when", "Over state keys and outputs. Such as: tries < 3 and 'x' in probe.stdout")
    if way and (way != "when…" or await app.ask(Form(title, [field], on_condition))):
        await app.open(path, source)
        app.note(f"Connected {source} to {target}.")
