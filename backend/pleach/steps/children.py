"""The children that an agent asks for, as the log holds them and as the nodes that they become.

A node is made from its parent's definition. What a model wrote only ever stands in its scope, as a
value, so none of it is taken for a reference, a secret, a handler or a command.
"""

from typing import Any, Literal

from msgspec import Struct

from pleach.graph.references import Item
from pleach.graph.schema.abilities import Growth, ToolEntry
from pleach.graph.schema.nodes import AgentNode, FunctionNode, McpNode
from pleach.graph.schema.workflow import AnyNode, SubworkflowNode

GIVEN = "given"
"""The name by which a child's node reads its values."""

_OF_A_TASK = (
    *("model", "tools", "skills", "subagents", "max_tool_rounds", "temperature", "max_tokens"),
    *("timeout", "retry", "validation", "resources", "idempotent"),
)


class Child(Struct, frozen=True, omit_defaults=True):
    """One subagent, task or action that an agent has asked for, as the log holds it."""

    id: str
    kind: Literal["subagent", "task", "action"]
    text: str = ""
    subagent: str = ""
    tool: dict[str, Any] = {}
    """An entry of its parent's."""
    arguments: dict[str, Any] = {}
    needs: tuple[str, ...] = ()
    call: str = ""
    """The call of its parent's that waits for it. Empty while it is a draft."""


class LoggedChildren(Struct, frozen=True):
    """All the children of a step so far."""

    children: list[Child]
    system: str
    """The parent's, as it was filled in."""
    entries: int
    """How many entries of the parent's transcript led to the latest of them."""
    rounds: int
    """How often the step has waited for children."""

    def values_of(self, child: Child) -> dict[str, Item]:
        values = {"system": self.system, "arguments": [*child.arguments.values()]}
        return {GIVEN: Item(values, "")}


def node_of(child: Child, parent: AgentNode) -> AnyNode:
    """The node that a child stands for, without its edges."""
    holes = {name: f"<{GIVEN}.arguments[{n}]>" for n, name in enumerate(child.arguments)}
    if child.kind == "action":
        entry = ToolEntry.model_validate(child.tool)
        shared: dict[str, Any] = {"id": child.id, "args": holes, "timeout": parent.timeout}
        shared["idempotent"] = parent.idempotent
        if entry.function:
            return FunctionNode(handler=entry.function, **shared)
        return McpNode(server=str(entry.mcp), tool=str(entry.tool), **shared)
    if child.kind == "subagent":
        node = next(each for each in parent.subagents if each.id == child.subagent)
        given = isinstance(node, SubworkflowNode) and holes
        return node.model_copy(update={"id": child.id, **({"input": holes} if given else {})})
    assert parent.grow is not None
    most, deeper = parent.grow.max_nodes, parent.grow.max_depth - 1
    return AgentNode(
        id=child.id,
        description=child.text.replace("\0", ""),
        prompt="<input.text>",
        system=f"<{GIVEN}.system>",
        fallbacks=tuple(each for each in parent.fallbacks if each.model),
        grow=Growth(max_nodes=most, max_depth=deeper) if deeper else None,
        **{key: getattr(parent, key) for key in _OF_A_TASK},
    )
