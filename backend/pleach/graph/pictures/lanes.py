"""Draws a graph for a terminal, one node to a row, with its edges in lanes beside it."""

from collections.abc import Iterator

from pleach.graph.topology import Topology, in_topological_order

NODE = "@"
"""Stands for the node in its row's lanes; a caller puts a status mark there."""
_MOST_LANES = 32

# By whether a line leaves the cell upwards, downwards, to the left and to the right.
_CORNERS = {
    "ud": "│", "lr": "─", "udr": "├", "udl": "┤", "dl": "╮", "dr": "╭", "ul": "╯", "ur": "╰",
    "dlr": "┬", "ulr": "┴", "udlr": "┼", "": " ",
}  # fmt: skip

Lanes = list[str | None]
"""For each column, the node that its line leads to."""


def draw(topology: Topology) -> Iterator[tuple[str, str | None]]:
    """Rows of lanes, each with the id of its node, or None for the lines that leave it."""
    if has_lanes(topology):
        return _with_lanes(topology)
    return ((NODE, id) for id, _ in _in_order(topology))


def has_lanes(topology: Topology) -> bool:
    """Too many would leave a row no room for its node, and cost the square of the graph's size."""
    awaited: set[str] = set()
    for id, children in _in_order(topology):
        awaited.discard(id)
        awaited.update(children)
        if len(awaited) > _MOST_LANES:
            return False
    return True


def _with_lanes(topology: Topology) -> Iterator[tuple[str, str | None]]:
    lanes: Lanes = []
    for id, children in _in_order(topology):
        arriving = [column for column, target in enumerate(lanes) if target == id]
        column = arriving[0] if arriving else _free(lanes)
        cells = ["│" if target else " " for target in lanes]
        cells[column] = NODE
        yield " ".join(cells).rstrip(), id

        above, touched = list(lanes), {column}
        above[column], lanes[column] = id, None
        for child in children:
            if child not in lanes:
                lanes[column if lanes[column] is None else _free(lanes)] = child
            touched.add(lanes.index(child))
        if children:
            yield _connector(above, lanes, touched), None


def _in_order(topology: Topology) -> Iterator[tuple[str, list[str]]]:
    """Each node after its parents, with its children."""
    rank, into = topology.position.__getitem__, topology.links_into
    parents = {id: [link.source for link in into[id] if not link.back] for id in topology.vertex}
    for id in in_topological_order(parents, rank):
        forward = (link.target for link in topology.links_from[id] if not link.back)
        yield id, sorted((child for child in forward if child in parents), key=rank)


def _free(lanes: Lanes) -> int:
    if None not in lanes:
        lanes.append(None)
    return lanes.index(None)


def _connector(above: Lanes, below: Lanes, touched: set[int]) -> str:
    left, right = min(touched), max(touched)
    row = ""
    for column, target in enumerate(below):
        up = column < len(above) and above[column] is not None
        # A lane that is only crossed stays a plain line, so that it does not look joined.
        joins = column in touched or not target
        sides = {
            "u": up,
            "d": bool(target),
            "l": joins and left < column <= right,
            "r": joins and left <= column < right,
        }
        row += _CORNERS["".join(side for side, drawn in sides.items() if drawn)]
        row += "─" if left <= column < right else " "
    return row.rstrip()
