"""Checks a graph, and works out what the scheduler and a reader need to know about it."""

from dataclasses import dataclass
from math import prod

from pleach.errors import suggest
from pleach.graph.compiler.loader import MAX_NODES_IN_A_FILE
from pleach.graph.compiler.node_rules import ID, check_node, check_plan
from pleach.graph.compiler.parser import parse
from pleach.graph.compiler.subworkflows import Inliner
from pleach.graph.compiler.trigger_rules import check_triggers
from pleach.graph.diagnostics import Code, Diagnostic, Location, Report, Source
from pleach.graph.schema.nodes import TaskNode
from pleach.graph.schema.workflow import Graph
from pleach.graph.topology import ABORT, END, Topology, Vertex

MAX_NODES_IN_A_PLAN = 200

_RESERVED = (END, ABORT, "state", "input", "self", "item")


@dataclass(frozen=True)
class CompiledGraph:
    """A graph that has passed every check, with its topology and its warnings."""

    graph: Graph
    topology: Topology
    warnings: tuple[Diagnostic, ...]
    batches: tuple[tuple[str, ...], ...]
    critical_path: tuple[str, ...]
    most_steps: int


def compile_graph(source: Source, *, plan: bool = False) -> CompiledGraph:
    """Raises `InvalidGraph` with every problem at once. A plan's text holds no references."""
    inliner: Inliner = Inliner(lambda inner: _compile(inner, inliner).graph, MAX_NODES_IN_A_FILE)
    return _compile(source, inliner, plan)


def _compile(source: Source, inliner: Inliner, plan: bool = False) -> CompiledGraph:
    # These load NetworkX, which is slow, and many commands import this module but compile nothing.
    from pleach.graph.compiler.dataflow import Dataflow
    from pleach.graph.compiler.flow import Flow

    report = Report(source)
    _check_size(source.data, MAX_NODES_IN_A_PLAN if plan else MAX_NODES_IN_A_FILE, report)
    report.raise_for_errors()

    graph = parse(source.data, report)
    if plan:
        check_plan(graph, report)
    else:
        graph = inliner.inlined(graph, source, report)
        _check_providers(graph, report)
        check_triggers(graph, report)
    _check_nodes(graph, report)
    _check_names(graph, report)
    flow = Flow(graph)
    flow.check(report)
    dataflow = Dataflow(graph, flow, report)
    dataflow.check_state(source.writes)
    dataflow.check_conditions()
    dataflow.check_files()
    if not plan:
        dataflow.check_references()
    report.raise_for_errors()

    topology = flow.topology()
    return CompiledGraph(
        graph=graph,
        topology=topology,
        warnings=tuple(report.diagnostics),
        batches=flow.batches,
        critical_path=flow.critical_path(),
        most_steps=_most_steps(topology, flow.reachable),
    )


def _check_size(data: object, limit: int, report: Report) -> None:
    match data:
        case {"nodes": list(nodes)} if len(nodes) > limit:
            message = f"there are {len(nodes):,} nodes, and the limit is {limit:,}"
            report.add(Code.PAST_A_LIMIT, ("nodes",), message, "use fewer, larger nodes")


def _check_nodes(graph: Graph, report: Report) -> None:
    if not graph.nodes:
        hint = "list at least one under `nodes`, with an `id` and a `task`"
        report.add(Code.EMPTY_GRAPH, ("nodes",), "the graph has no nodes", hint)
    seen: set[str] = set()
    for index, node in enumerate(graph.nodes):
        at: Location = ("nodes", index, "id")
        if node.id in _RESERVED:
            report.add(Code.BAD_ID, at, f"the id `{node.id}` is reserved", "choose another")
        elif not ID.fullmatch(node.id):
            message = f"`{node.id}` is not a valid id" if node.id else "this node has no id"
            report.add(Code.BAD_ID, at, message, "use 1 to 64 letters, digits, `_` and `-`")
        elif node.id in seen:
            message = f"the id `{node.id}` is used twice"
            report.add(Code.REPEATED_ID, at, message, "give each node its own id")
        seen.add(node.id)
        check_node(graph, node, ("nodes", index), node.id, report)


def _check_providers(graph: Graph, report: Report) -> None:
    known = dict(graph.providers)
    for inner, _ in graph.walk():
        for name, provider in inner.providers.items():
            if known.setdefault(name, provider) != provider:
                message = f"a subworkflow has another provider of the name `{name}`"
                report.add(Code.BAD_VALUE, ("providers", name), message, "rename one of them")


def _check_names(graph: Graph, report: Report) -> None:
    ids = dict.fromkeys(node.id for node in graph.nodes)
    named: list[tuple[str, Location]] = [(id, ("entry", n)) for n, id in enumerate(graph.entry)]
    for route in graph.routes():
        if route.source or route.target:  # Neither is set on an edge that did not parse.
            named.append((route.source, route.source_at))
            if route.target not in (END, ABORT):
                named.append((route.target, route.target_at))
    for index, node in enumerate(graph.nodes):
        if isinstance(node, TaskNode) and node.feedback:
            named.append((node.feedback.to, ("nodes", index, "feedback", "to")))
    for name, at in named:
        if name not in ids:
            report.add(Code.UNKNOWN_NODE, at, f"there is no node `{name}`", suggest(name, ids))


def _most_steps(topology: Topology, reachable: set[str]) -> int:
    """An upper bound on the steps of nodes; joins, checks, repairs and children come on top."""
    rounds = dict.fromkeys(reachable, 1)
    for vertex in topology.nodes:
        if vertex.feedback_to and vertex.id in reachable:
            for id in topology.downstream(vertex.feedback_to):
                rounds[id] += vertex.max_rounds

    def passes(head: str) -> int:
        vertex = topology.vertex[head]
        # The pass in which the head is refused still runs its handler, if that is in the loop.
        return (vertex.max_iterations or 1) + (vertex.on_exhausted in topology.loop_bodies[head])

    def runs(vertex: Vertex) -> int:
        *outer, innermost = [passes(head) for head in vertex.loops] or [1]
        return prod(outer) * min(innermost, vertex.max_iterations or 1)

    return sum(count * runs(topology.vertex[id]) for id, count in rounds.items())
