"""Checks on each node by itself."""

import re
from collections.abc import Iterator, Sequence

from pleach.errors import suggest
from pleach.graph.compiler.connector_rules import faults_of
from pleach.graph.diagnostics import Code, Location, Report
from pleach.graph.references import references_in
from pleach.graph.schema import nodes as n
from pleach.graph.schema.output_schema import fields
from pleach.graph.schema.workflow import AnyNode, Graph, MapNode, SubworkflowNode

ID = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_-]{0,63}")
_WIRING = ("needs", "on_error", "on_exhausted", "max_iterations", "feedback")
_OF_A_RACE = {"winner", "attempts"}
_NOT_IN_A_PLAN = ("providers", "mcp_servers")


def check_node(graph: Graph, node: AnyNode, at: Location, id: str, report: Report) -> None:
    def refuse(place: Location, message: str, hint: str, code: Code = Code.BAD_VALUE) -> None:
        report.add(code, (*at, *place), message, hint)

    for key in node.required:
        if _is_blank(getattr(node, key)) and not report.has_error((*at, key)):
            refuse((key,), f"`{id}` has an empty {key}", f"fill in `{key}`", Code.EMPTY_TASK)
    if graph.access == "read-only" and node.access == "workspace-write":
        hint = "remove `access: read-only` from the top level, and set it on the other nodes"
        refuse(("access",), f"`{id}` asks for more access than the graph has", hint)
    for index, fallback in enumerate(node.fallbacks):
        if fallback.model and not node.calls_a_model:
            hint = "use `{static: {...}}`, or `on_error`"
            refuse(("fallbacks", index), f"`{id}` calls no model, so no other can stand in", hint)
        elif fallback.static is not None and index < len(node.fallbacks) - 1:
            refuse(("fallbacks", index), "a static fallback never fails", "put it last")
    for place, server in _servers_of(node):
        if server and server not in graph.mcp_servers:
            known = graph.mcp_servers
            hint = suggest(server, known) if known else "add it to `mcp_servers`"
            refuse(place, f"there is no MCP server `{server}`", hint, Code.UNKNOWN_SERVER)

    match node:
        case n.ApiNode() if node.body is not None and node.json_body is not None:
            refuse(("body",), "a request has one body", "keep `json_body` or `body`")
        case n.ApiNode() if node.form is not None and (node.body, node.json_body) != (None, None):
            refuse(("form",), "a request has one body", "keep `form` or the other")
        case n.ConnectorNode() if not report.has_error((*at, "args")):
            for fault in faults_of(graph, node, id):
                refuse(*fault)
        case n.TaskNode() if node.attempts != 1 and _OF_A_RACE & set(fields(node.output_schema)):
            message = f"a race gives `{id}` the fields `winner` and `attempts`"
            refuse(("output_schema",), message, "name yours differently")
        case n.TaskNode() if node.attempts != 1 and node.feedback:
            hint = "give `attempts` to the node that it reviews, or add more reviewers"
            refuse(("attempts",), f"`{id}` is a reviewer, so it has no work to compare", hint)
        case n.CriticNode() if not node.summary:
            refuse(("criteria",), f"`{id}` has no criteria", "fill in `criteria`", Code.EMPTY_TASK)
        case n.CriticNode() if node.handler and node.model:
            refuse(("model",), f"`{id}` has two judges", "keep `model` or `handler`")
        case n.ConditionNode() if any(branch.otherwise for branch in node.branches[:-1]):
            refuse(("branches",), "no branch after `else` can be taken", "put it last")
        case MapNode(node=inner) if inner:
            wired = [(key,) for key in _WIRING if getattr(inner, key, None)]
            for place in (*wired, *(place for _, place in inner.choices())):
                hint = "put it on the map, or map a `subworkflow`"
                refuse(("node", *place), "a map's node has no edges of its own", hint)
            check_node(graph, inner, (*at, "node"), id, report)
        case n.AgentNode():
            for index, subagent in enumerate(node.subagents):
                for place, message, hint in _faults_of_subagent(subagent, node.subagents[:index]):
                    refuse(("subagents", index, *place), message, hint)
                check_node(graph, subagent, (*at, "subagents", index), subagent.id, report)


def _faults_of_subagent(
    node: AnyNode, earlier: Sequence[AnyNode]
) -> Iterator[tuple[Location, str, str]]:
    if not isinstance(node, n.AgentNode | SubworkflowNode):
        hint = "use `agent`, or put it in a `subworkflow`"
        yield ("type",), f"a subagent cannot be of type `{node.type}`", hint
    if not ID.fullmatch(node.id):
        yield ("id",), "a subagent needs a valid id", "use 1 to 64 letters, digits, `_` and `-`"
    elif any(node.id == other.id for other in earlier):
        yield ("id",), f"two subagents have the id `{node.id}`", "give each its own"
    for key in (*_WIRING, "handoffs", "updates", "input"):
        if getattr(node, key, None):
            yield (key,), f"a subagent has no `{key}`", "it is given a task, and answers its parent"
    for key in node.reference_fields:
        for read in references_in(getattr(node, key)):
            if read.root in ("state", "self", "item") and read.path:
                hint = "it sees only its task, which is `<input.text>`"
                yield (key,), f"a subagent cannot read `{read}`", hint


def check_plan(graph: Graph, report: Report) -> None:
    """A model wrote it, so nothing in it may act outside the sandbox."""
    for key in _NOT_IN_A_PLAN:
        if getattr(graph, key):
            report.add(Code.UNKNOWN_KEY, (key,), f"a plan cannot have `{key}`", "remove it")
    for index, node in enumerate(graph.nodes):
        if not node.has_workspace:
            message = f"a plan cannot have a node of type `{node.type}`"
            report.add(
                Code.UNKNOWN_TYPE, ("nodes", index, "type"), message, "use `task` or `shell`"
            )
        elif isinstance(node, n.TaskNode) and node.tools:
            report.add(
                Code.UNKNOWN_KEY, ("nodes", index, "tools"), "a plan adds no tools", "remove it"
            )


def _is_blank(value: object) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_blank, value))
    return not value.strip() if isinstance(value, str) else value in (None, {})


def _servers_of(node: AnyNode) -> list[tuple[Location, str | None]]:
    if isinstance(node, n.McpNode):
        return [(("server",), node.server)]
    tools = node.tools or () if isinstance(node, n.AgentNode | n.TaskNode) else ()
    skills = enumerate(node.skills if isinstance(node, n.AgentNode) else ())
    return [
        *((("tools", index, "mcp"), tool.mcp) for index, tool in enumerate(tools)),
        *((("skills", index), tool.mcp) for index, skill in skills for tool in skill.tools),
    ]
