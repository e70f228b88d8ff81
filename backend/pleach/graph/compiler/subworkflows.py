"""Puts the content of each subworkflow's file in place of its path."""

from collections.abc import Callable
from pathlib import Path

from pleach.errors import suggest
from pleach.graph.compiler.loader import MAX_BYTES, MAX_VALUES, load
from pleach.graph.diagnostics import Code, InvalidGraph, Location, Report, Source
from pleach.graph.schema.nodes import AgentNode
from pleach.graph.schema.output_schema import fields
from pleach.graph.schema.workflow import AnyNode, Graph, MapNode, SubworkflowNode

MAX_NESTING = 16


class Inliner:
    """Loads and compiles the files that subworkflows name, within a limit on their nodes."""

    def __init__(self, compile_one: Callable[[Source], Graph], most_nodes: int) -> None:
        self._compile = compile_one
        self._open: list[Path | None] = []
        # A run stores the whole as one graph, so it has the limits of one file, for every use.
        self._left = {"nodes": most_nodes, "bytes": MAX_BYTES, "values": MAX_VALUES}
        self._limits = dict(self._left)

    def inlined(self, graph: Graph, source: Source, report: Report) -> Graph:
        self._spend("nodes", len(graph.nodes), ("nodes",), report)
        # Each would be counted in its turn, but only after all before it had been compiled.
        if (written_out := sum(map(_nodes_within, graph.nodes))) > self._left["nodes"] >= 0:
            self._spend("nodes", written_out, ("nodes",), report)
        self._open.append(Path(source.file).resolve() if source.file else None)
        try:
            nodes = [
                self._node(node, ("nodes", index), source, report)
                for index, node in enumerate(graph.nodes)
            ]
        finally:
            self._open.pop()
        return graph.model_copy(update={"nodes": tuple(nodes)})

    def _node(self, node: AnyNode, at: Location, source: Source, report: Report) -> AnyNode:
        if isinstance(node, MapNode) and node.node:
            inner = self._node(node.node, (*at, "node"), source, report)
            return node.model_copy(update={"node": inner})
        if isinstance(node, AgentNode) and node.subagents:
            each = enumerate(node.subagents)
            team = (self._node(sub, (*at, "subagents", n), source, report) for n, sub in each)
            return node.model_copy(update={"subagents": tuple(team)})
        if not isinstance(node, SubworkflowNode) or not node.workflow:
            return node
        try:
            child = self._source(node, (*at, "workflow"), source, report)
            graph = self._compile(child) if child else None
        except InvalidGraph as invalid:
            report.include(invalid.diagnostics)
            graph = None
        if graph is None:
            return node.model_copy(update={"workflow": {"nodes": []}})
        named = {
            "input": node.input if isinstance(node.input, dict) else (),
            "input_schema": fields(node.input_schema),
            "returns": node.returns,
        }
        for field, key in ((field, key) for field, keys in named.items() for key in keys):
            if key not in graph.keys and (field, key) != ("input", "text"):
                message = f"`{node.summary}` has no state key `{key}`"
                hint = suggest(key, graph.keys)
                report.add(Code.UNKNOWN_STATE_KEY, (*at, field, key), message, hint)
        file = node.workflow if isinstance(node.workflow, str) else node.file
        return node.model_copy(update={"workflow": graph.as_written(), "file": file})

    def _source(
        self, node: SubworkflowNode, at: Location, source: Source, report: Report
    ) -> Source | None:
        if min(self._left.values()) < 0:
            return None  # It has been reported, and once is enough.
        if len(self._open) > MAX_NESTING:
            message = f"subworkflows nest more than {MAX_NESTING} deep"
            report.add(Code.PAST_A_LIMIT, at, message, "flatten them, or use a `map`")
        elif isinstance(node.workflow, dict):
            return source.within(at, node.workflow)
        elif source.file is None:
            message = "there is no file here for that path to start from"
            report.add(Code.UNREADABLE_FILE, at, message, "give the workflow itself, as a mapping")
        elif not (path := Path(source.file).parent / node.workflow.replace("\0", "")).is_file():
            hint = "give its path from the folder of this file"
            report.add(Code.UNREADABLE_FILE, at, f"there is no file `{path}`", hint)
        elif path.resolve() in self._open:
            message = f"`{node.workflow}` would run itself, without end"
            report.add(Code.CYCLE_WITH_NO_EXIT, at, message, "use a loop instead")
        elif self._spend("bytes", path.stat().st_size, at, report):
            child = load(path)
            return child if self._spend("values", len(child.values), at, report) else None
        return None

    def _spend(self, what: str, amount: int, at: Location, report: Report) -> bool:
        self._left[what] -= amount
        if self._left[what] < 0:
            message = f"with its subworkflows, it has more than {self._limits[what]:,} {what}"
            report.add(Code.PAST_A_LIMIT, at, message, "use fewer of them, or a `map`")
        return self._left[what] >= 0


def _nodes_within(node: AnyNode) -> int:
    match node:
        case SubworkflowNode(workflow={"nodes": list(nodes)}):
            return len(nodes)
    return 0
