"""The part of a node's vertex that depends on the node alone, and not on its edges."""

from typing import Any

from pleach.graph.schema.workflow import AnyNode, MapNode, SubworkflowNode, has_files_within


def traits_of(node: AnyNode) -> dict[str, Any]:
    """What the scheduler must know of a node, wherever in a graph it stands."""
    expands = isinstance(node, MapNode | SubworkflowNode) or has_files_within(node)
    return {
        "resources": node.resources,
        "idle": node.is_idle,
        "fileless": not node.has_workspace and not expands,
    }
