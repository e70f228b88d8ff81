"""Fits a case to a workflow: finds what is wrong with it, and puts its stubs in."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pleach.errors import InputError, suggest
from pleach.extras.evals.cases import Case
from pleach.graph import conditions, state
from pleach.graph.compiler.compile import CompiledGraph, compile_graph
from pleach.graph.diagnostics import Code, Location, Source
from pleach.graph.references import Reference, references_in
from pleach.graph.schema.nodes import ApiNode, ConnectorNode, HumanNode
from pleach.graph.schema.workflow import AnyNode, Graph, SubworkflowNode, with_inner_nodes
from pleach.nodes.api import SAFE_METHODS

Fault = tuple[Code, Location, str, str]

_WIRING = ("id", "needs", "updates", "on_error", "max_iterations", "on_exhausted")


def faults_in(case: Case, graph: Graph | None) -> Iterator[Fault]:
    """A goal has no graph yet, so only the form of its conditions can be checked."""
    reads: list[tuple[Location, Reference]] = []
    for index, condition in enumerate(case.expect.conditions):
        at: Location = ("expect", "assert", index)
        try:
            reads += [(at, read) for read in conditions.reads(condition)]
        except ValueError as error:
            message = f"this cannot be asserted: {error}"
            yield Code.BAD_CONDITION, at, message, "write it as a `when`"
    if graph is None:
        return
    if judge := case.expect.judge:
        written = (each for each in references_in(judge.artifact) if each.path)
        reads += [(("expect", "judge", "artifact"), read) for read in written]
    for at, read in reads:
        yield from _unknown(at, read, graph)
    try:
        state.initial(graph.keys, case.input)
    except InputError as error:
        yield Code.BAD_VALUE, ("input",), error.cause, error.hint
    gates = {node.id: node for _, node in graph.walk() if isinstance(node, HumanNode)}
    for id in case.answers.keys() - gates.keys():
        yield _missing("gate", id, ("answers", id), gates)
    for id in set(case.live) - graph.node.keys():
        yield _missing("node", id, ("live",), graph.node)
    for node in graph.nodes:
        if node.id not in (*case.stubs, *case.live) and _writes_to_a_service(node):
            message = f"in `{case.name}`, `{node.id}` would act on a real service"
            yield Code.BAD_VALUE, (), message, "give it a stub in `stubs`, or list it in `live`"
    for id in case.stubs:
        if id not in graph.node:
            yield _missing("node", id, ("stubs", id), graph.node)
        elif any(graph.node[id].choices()) or getattr(graph.node[id], "feedback", None):
            hint = "stub the nodes before it instead"
            yield Code.BAD_VALUE, ("stubs", id), f"`{id}` decides where the run goes", hint
        else:
            for field in case.stubs[id]:
                yield from _unknown(("stubs", id, field), Reference(id, (field,)), graph)


def _missing(kind: str, id: str, at: Location, known: Iterable[str]) -> Fault:
    return Code.UNKNOWN_NODE, at, f"there is no {kind} `{id}`", suggest(id, known)


def _writes_to_a_service(top: AnyNode) -> bool:
    return any(
        (isinstance(node, ConnectorNode) and node.args.get("read_only") is not True)
        or (isinstance(node, ApiNode) and node.method not in SAFE_METHODS)
        or (isinstance(node, SubworkflowNode) and any(map(_writes_to_a_service, node.graph.nodes)))
        for node in with_inner_nodes(top)
    )


def _unknown(at: Location, read: Reference, graph: Graph) -> Iterator[Fault]:
    """A misspelt name would read as null, and an assertion about it might always hold."""
    name, known = read.root, ["state", "input", *graph.keys, *graph.node]
    if read.path and read.root == "state":
        name, known = str(read.path[0]), list(graph.keys)
    elif read.path and read.root == "input":
        name, known = str(read.path[0]), ["text"]
    elif read.path and read.root in graph.node:
        name = str(read.path[0])
        known = list(graph.node[read.root].output_fields or [name])
    if name not in known:
        yield Code.UNKNOWN_REFERENCE, at, f"the workflow has no `{read}`", suggest(name, known)


def _data(output: dict[str, Any]) -> dict[str, str]:
    """As JSON in which nothing reads as a reference, a secret or a variable."""
    return {"s": json.dumps(output).translate({ord(c): f"\\u{ord(c):04x}" for c in "<$/"})}


def with_stubs(compiled: CompiledGraph, file: Path, case: Case) -> CompiledGraph:
    if not case.stubs:
        return compiled
    graph = compiled.graph
    written = graph.as_written()
    for node in written["nodes"]:
        if (output := case.stubs.get(node["id"])) is not None:
            wiring = {key: node[key] for key in _WIRING if key in node}
            node.clear()
            node |= wiring | {"type": "function", "handler": "json:loads", "args": _data(output)}
    # A server that only a stub would have used needs none of its secrets.
    running = [node for node in graph.nodes if node.id not in case.stubs]
    if not graph.has_coding_tasks:
        used = " ".join(node.model_dump_json() for node in running)
        servers = written.get("mcp_servers", {})
        written["mcp_servers"] = {name: servers[name] for name in servers if f'"{name}"' in used}
    return compile_graph(Source(written, str(file)))
