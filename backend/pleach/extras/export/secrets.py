"""Keeps secrets out of an export. A provider's key is replaced, and any other is refused."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from pleach.decoding import decode
from pleach.errors import InputError
from pleach.graph.credentials import NAMES
from pleach.graph.editing.document import Document
from pleach.graph.reach import is_literal
from pleach.graph.references import holes_in
from pleach.graph.schema.connectors import CONNECTORS
from pleach.settings.redactor import Redactor
from pleach.workspace.publication.risky_changes import LIKELY_SECRET

_CREDENTIAL = re.compile(rf"(?i)(.*[-_])?({NAMES})")
_SHORTEST_GUESS = 8
"""Under a name such as `token`, anything shorter is more likely a setting than a secret."""
_VALUE = rf"[\w.~+/=%-]{{{_SHORTEST_GUESS},}}"
_SIGNED_IN = re.compile(
    r"\b[a-z][a-z0-9+]*://[^\s/:@<${]*:(?!//)[^\s/@<${]+@"
    rf"|(?i:[?&]([\w-]*[-_])?({NAMES})={_VALUE}|authorization: *(bearer|basic|token) +{_VALUE})"
)
"""In an address, or in a header that a command sends."""
_HINT = "store it with `pleach secret set NAME`, and write `secret://NAME` in its place"


def without_literal_keys(file: Path) -> tuple[bytes, dict[str, str]]:
    """The workflow with `secret://NAME` for each key; and by name, the provider that it is for."""
    document, named = Document(file), {}
    for graph in _graphs(document.data):
        for provider, given in (graph.get("providers") or {}).items():
            if given.get("api_key") is not None and is_literal(str(given["api_key"])):
                name = re.sub(r"[^A-Z0-9]", "_", f"{provider}_api_key".upper())
                given["api_key"], named[name] = f"secret://{name}", provider
        for key in _literal_credentials(graph):
            raise InputError(f"nothing was exported: `{key}` is written out in {file}", _HINT)
    return document.text.encode() if named else file.read_bytes(), named


def refuse_secrets(files: Mapping[str, bytes], redact: Redactor, workflows: list[str]) -> None:
    for name, data in files.items():
        text = decode(data)
        found = [text.index(form) for form in redact.found_in(text)]
        # Code may well hold an example of such an address, but a workflow would use it.
        if name in workflows and (match := _SIGNED_IN.search(text)):
            found.append(match.start())
        if found or LIKELY_SECRET.search(data):
            line = text.count("\n", 0, min(found)) + 1 if found else None
            where = f"line {line} of {name} holds" if line else f"{name} seems to hold"
            hint = f"take it out: {_HINT}, or have the code read a variable"
            raise InputError(f"nothing was exported: {where} a secret", hint)


def _graphs(graph: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The graph, and the subworkflows that are written inside it."""
    yield graph
    for node in _nodes(graph):
        if isinstance(node.get("workflow"), dict):
            yield from _graphs(node["workflow"])


def _nodes(graph: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for node in graph.get("nodes") or ():
        while node:
            yield node
            node = node.get("node")


def _literal_credentials(graph: dict[str, Any]) -> Iterator[str]:
    for holder in (*(graph.get("mcp_servers") or {}).values(), *_nodes(graph)):
        connector = CONNECTORS.get(holder.get("connector", ""))
        declared = (
            [each.name for each in connector.arguments if each.credential] if connector else []
        )
        for part in ("headers", "env", "params", "args", "json_body"):
            yield from _written_out(holder.get(part), declared)


def _written_out(table: Any, declared: Collection[str] = ()) -> Iterator[str]:
    for each in table if isinstance(table, list) else ():
        yield from _written_out(each)
    for key, value in table.items() if isinstance(table, dict) else ():
        likely = _CREDENTIAL.fullmatch(str(key)) and len(str(value)) >= _SHORTEST_GUESS
        if (likely or key in declared) and value and not any(holes_in(value)):
            yield key
        yield from _written_out(value)
