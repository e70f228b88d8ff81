"""A graph as rows of text: lanes, a mark for each node's status, and notes beside it."""

from collections.abc import Callable, Iterator

from rich.text import Text

from pleach.cli.terminal import MARKS, first_line, line
from pleach.graph.drawing import NODE, draw
from pleach.graph.schema import Graph
from pleach.graph.topology import Topology

_KINDS = {"task": "", "shell": "$ "}

Describe = Callable[[str], tuple[str, Text]]
"""Gives a node's status, and what to write after its name."""


def graph_rows(topology: Topology, describe: Describe) -> Iterator[tuple[str | None, Text]]:
    rows = list(draw(topology))
    lanes_width = max((len(lanes) for lanes, _ in rows), default=0)
    name_width = max(map(len, topology.vertex), default=0)
    for lanes, id in rows:
        if id is None:
            yield id, line((f"  {lanes}", "dim"))
            continue
        status, note = describe(id)
        left, right = lanes.ljust(lanes_width).split(NODE)
        name = (f"  {id:<{name_width}}  ", "bold")
        yield id, line((f"  {left}", "dim"), MARKS[status], (right, "dim"), name, note)


def plan_rows(graph: Graph, topology: Topology) -> Iterator[Text]:
    def describe(id: str) -> tuple[str, Text]:
        node, vertex = graph.node[id], topology.vertex[id]
        text = _KINDS.get(node.type, f"{node.type}: ") + first_line(node.summary)
        notes = [f"  ↺ loops to {link.target}" for link in topology.links_from[id] if link.back]
        if vertex.feedback_to:
            notes.append(f"  ↺ reviews {vertex.feedback_to}")
        return "pending", line(text, ("".join(notes), "yellow"))

    yield from (row for _, row in graph_rows(topology, describe))
