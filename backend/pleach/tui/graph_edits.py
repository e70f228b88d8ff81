"""Adds nodes and edges from what a person types. A file is saved only if it is then valid."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pleach.errors import InputError
from pleach.graph.compiler.loader import load
from pleach.graph.diagnostics import InvalidGraph
from pleach.graph.editing.document import Document

_STRUCTURED = ("branches", "options", "node", "seconds")


def add_node(path: Path, type: str, typed: Mapping[str, str]) -> str:
    """`typed` has the node's keys, and under `more` any others, as YAML. Returns its id."""
    node: dict[str, Any] = {"id": typed["id"], "type": type}
    for key, text in typed.items():
        if not text:
            continue
        if key in ("needs", "choices"):
            node[key] = [name.strip() for name in text.split(",") if name.strip()]
        elif key == "more":
            node |= _parsed(key, text if text.startswith("{") else f"{{{text}}}")
        elif key in _STRUCTURED or (key == "over" and text.startswith("[")):
            node[key] = _parsed(key, text)
        else:
            node[key] = text
    document = Document(path)
    document.add("nodes", node)
    _save(document)
    return str(node["id"])


def connect(path: Path, source: str, target: str, when: str = "", on_error: bool = False) -> None:
    document = Document(path)
    graph, plain = document.compiled().graph, not when and not on_error
    same = ("error" if on_error else "success", when or None)
    if any((r.target, r.on, r.when) == (target, *same) for r in graph.routes_from.get(source, ())):
        raise InputError(f"`{source}` already leads to `{target}`", "choose another node")
    # A file that says everything with `needs` goes on doing so.
    if plain and target in graph.node and not graph.edges:
        written = document.data["nodes"][list(graph.node).index(target)]
        written["needs"] = [*graph.node[target].needs, source]
    else:
        how = {"when": when, "kind": "on_error" if on_error else ""}
        edge = {"from": source, "to": target} | {key: how[key] for key in how if how[key]}
        document.add("edges", edge)
    _save(document)


def _save(document: Document) -> None:
    document.compiled()
    document.save()


def _parsed(key: str, text: str) -> Any:
    try:
        return load(Path("typed.yaml"), text).data
    except InvalidGraph as invalid:
        found = invalid.diagnostics[0]
        raise InputError(f"`{key}` is not YAML: {found.message}", found.hint) from None
