"""Checks on each node by itself."""

from pleach.errors import suggest
from pleach.graph import nodes as n
from pleach.graph.diagnostics import Code, Location, Report
from pleach.graph.schema import AnyNode, Graph, MapNode

_WIRING = ("needs", "on_error", "on_exhausted", "max_iterations", "feedback")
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
            hint = (
                suggest(server, graph.mcp_servers)
                if graph.mcp_servers
                else "add it to `mcp_servers`"
            )
            refuse(place, f"there is no MCP server `{server}`", hint, Code.UNKNOWN_SERVER)

    match node:
        case n.ApiNode() if node.body is not None and node.json_body is not None:
            refuse(("body",), "a request has one body", "keep `json_body` or `body`")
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
    return [(("tools", index, "mcp"), tool.mcp) for index, tool in enumerate(tools)]
