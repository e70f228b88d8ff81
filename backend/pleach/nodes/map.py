"""A `map` node: asks for a child for each item, and later gathers what they gave."""

from typing import Any

from pleach.engine.events import StepExpanded
from pleach.engine.expansion import Expansion
from pleach.errors import PleachError
from pleach.graph.compiler.traits import traits_of
from pleach.graph.references import fill
from pleach.graph.schema.nodes import FunctionNode
from pleach.graph.schema.workflow import MapNode
from pleach.graph.state import convert
from pleach.graph.topology import Topology, Vertex
from pleach.steps.context import Result, StepContext

MAX_ITEMS = 10_000


async def run(context: StepContext, node: MapNode) -> Result:
    if expansion := context.step.expansion:
        return _gather(context, node, expansion)
    assert node.node is not None
    items, step = _items(fill(node.over, context.scope)), context.step
    traits = traits_of(node.node)
    traits["resources"] = traits["resources"] or node.resources
    each = Topology((Vertex("", height=1, entry=True, **traits),))
    detail = context.run.store.blobs.put(items)
    return Result(
        expanded=StepExpanded(step.node, step.id, each, detail, len(items), node.max_concurrency)
    )


def _items(over: Any) -> list[Any]:
    try:
        items: list[Any] = convert(over, "list")
    except ValueError as error:
        hint = "give `over` a list, or text that is a JSON list"
        raise PleachError("it has no list to go over", hint, detail=str(error)) from None
    if len(items) > MAX_ITEMS:
        raise PleachError(
            f"it has {len(items):,} items, and the limit is {MAX_ITEMS:,}", "batch them"
        )
    return items


def _gather(context: StepContext, node: MapNode, expansion: Expansion) -> Result:
    state, results, errors = context.run.state, [], []
    if (failed := state.failed_children(expansion)) and node.on_item_error == "fail":
        cause = f"{len(failed)} of {len(expansion.children.nodes)} items failed"
        hint = "resuming the run tries only those again; `on_item_error: skip` leaves them out"
        raise PleachError(cause, hint, detail=context.why(failed))
    for index, child in enumerate(map(state.nodes.__getitem__, expansion.children.vertex)):
        output = context.run.output(child.steps[-1])
        if child.problem:
            errors.append(
                {"index": index, "error": child.problem.cause, "detail": output.get("detail", "")}
            )
        elif isinstance(node.node, FunctionNode) and output.keys() == {"result"}:
            results.append(output["result"])
        else:
            results.append(output)
    patches = []
    if node.collect:
        reducer = context.graph.keys[node.collect.channel].reducer
        one_by_one = reducer in ("append", "sum", "merge_dict")
        patches = [{node.collect.channel: each} for each in (results if one_by_one else [results])]
    return Result({"results": results, "errors": errors, "count": len(results)}, patches=patches)
