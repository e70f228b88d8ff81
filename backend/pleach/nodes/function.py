"""A `function` node: calls a Python function."""

from pleach.graph.nodes import FunctionNode
from pleach.graph.references import fill
from pleach.nodes import handlers
from pleach.nodes.context import Result, StepContext


async def run(context: StepContext, node: FunctionNode) -> Result:
    function = await handlers.load(context, node.handler)
    args = fill(node.args, context.scope, context.reveal)
    if not args and handlers.takes(function, "input"):
        args = {"input": context.input}
    context.doing(node.handler)
    returned = await handlers.call(context, function, **args)
    return Result(returned if isinstance(returned, dict) else {"result": returned})
