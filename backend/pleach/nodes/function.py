"""A `function` node: calls a Python function."""

from typing import Any

from pleach.errors import PleachError
from pleach.graph.references import fill
from pleach.graph.schema.nodes import AgentNode, FunctionNode
from pleach.nodes.support import handlers
from pleach.steps.context import Result, StepContext
from pleach.steps.real_values import real_scope, real_value


async def run(context: StepContext, node: FunctionNode) -> Result:
    if in_python := context.active.program.steps.get(node.handler):
        result: Result = await in_python(context)
        return result
    args = fill(node.args, real_scope(context), context.reveal)
    if (outer := context.place and context.place.outer) and isinstance(outer.node, AgentNode):
        return await _as_an_action(context, node, args)
    function = await handlers.load(context, node.handler)
    if not args and handlers.takes(function, "input"):
        args = {"input": real_value(context, context.input)}
    context.doing(node.handler)
    returned = await handlers.call(context, function, **args)
    return Result(returned if isinstance(returned, dict) else {"result": returned})


async def _as_an_action(context: StepContext, node: FunctionNode, args: dict[str, Any]) -> Result:
    """It is one of an agent's tools, which are never repeated unasked."""
    from pleach.agents.tool import ToolError  # Slow to import.
    from pleach.nodes.agentic.tools import python_tool

    tool = await python_tool(context, node.handler)
    context.doing(tool.name)
    context.intend()
    try:
        return Result({"result": await tool.call(context, args)})
    except ToolError as error:
        raise PleachError(
            "its arguments are not valid", "correct them", detail=str(error)
        ) from None
