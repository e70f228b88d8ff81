"""What an app takes and offers, for a person or a script."""

import json
from typing import TYPE_CHECKING, Any

from pleach.app.forms import plain
from pleach.cli.terminal import say
from pleach.library.build import Build
from pleach.library.graph import Graph

if TYPE_CHECKING:
    from pleach.app.app import App


def description(app: "App") -> dict[str, Any]:
    runnable, settings, domain = app._runnable, app._settings, app._domain
    nodes = runnable._compile(Build()).graph.nodes
    return {
        "title": app.title,
        "name": runnable.name,
        "project": str(app._handle().root),
        "nodes": {node.id: node.type for node in nodes},
        "prompts": app._prompts,
        "inputs": runnable._state_class._adapter.json_schema(by_alias=False)
        if isinstance(runnable, Graph)
        else None,
        "settings": settings and {"schema": settings.form.schema, "values": app._values()},
        "domain": domain and {"schema": domain.form.schema, "values": plain(app.domain)},
        "actions": {
            name: {"description": action.form.description, "schema": action.form.schema}
            for name, action in (domain.actions.items() if domain else ())
        },
    }


def print_description(described: dict[str, Any]) -> None:
    say((described["title"], "bold"), (f"  in {described['project']}", "dim"))
    _section("Nodes", [(id, type, "") for id, type in described["nodes"].items()])
    _section("Inputs", _fields(described["inputs"] or {}, {}))
    for part in ("settings", "domain"):
        if held := described[part]:
            _section(part.capitalize(), _fields(held["schema"], held["values"]))
    actions = [
        (f"{name}({', '.join(action['schema']['properties'])})", "", action["description"])
        for name, action in described["actions"].items()
    ]
    _section("Actions", actions)
    _section("Try", [(prompt, "", "") for prompt in described["prompts"]])


def _fields(schema: dict[str, Any], values: dict[str, Any]) -> list[tuple[str, str, str]]:
    def shown(name: str, field: dict[str, Any]) -> str:
        if name not in values and "default" not in field:
            return "required" if name in schema.get("required", ()) else ""
        text = json.dumps(values.get(name, field.get("default")), ensure_ascii=False)
        return text if len(text) <= 60 else f"{text[:59]}…"

    fields = schema.get("properties", {}).items()
    return [(name, shown(name, field), field.get("description", "")) for name, field in fields]


def _section(heading: str, rows: list[tuple[str, str, str]]) -> None:
    if rows:
        say((f"\n{heading}", "bold"))
    width = max((len(name) for name, *_ in rows), default=0)
    for name, value, about in rows:
        start = f"  {name:<{width}}  {value}"
        say(f"{start}  " if value and about else start if about else start.rstrip(), (about, "dim"))
