"""Lays out agents that hand a conversation to each other, as the nodes of one graph."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pleach.libraries import unshadowed
from pleach.library.introspection.source_locations import SourceLine

_MOST_SEATS = 500


@dataclass
class Seat:
    """One node, at which the agent of this name has the conversation."""

    id: str
    name: str
    handoffs: list[str] = field(default_factory=list)


def seats_for(
    handoffs: Mapping[str, Sequence[str]], first: Sequence[str], at: SourceLine
) -> list[Seat]:
    """The nodes for these agents, of whom one may need several.

    A loop has one entrance. So where agents can hand to each other and be reached in several
    ways, each has a seat for every such way.
    """
    with unshadowed("networkx"):
        import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(handoffs)
    graph.add_edges_from((a, b) for a in handoffs for b in handoffs[a])
    circles = enumerate(nx.strongly_connected_components(graph))
    circle_of = {name: number for number, circle in circles for name in circle}
    seats: dict[tuple[str, ...], Seat] = {}
    counts, due = Counter[str](), list[tuple[str, ...]]()

    def seat(way: tuple[str, ...]) -> Seat:
        if way not in seats:
            counts[name := way[-1]] += 1
            seats[way] = Seat(name if counts[name] == 1 else f"{name}--{counts[name]}", name)
            due.append(way)
        return seats[way]

    for name in first:
        seat((name,))
    for way in due:
        if len(seats) > _MOST_SEATS:
            hint = "have them hand back to one agent, which hands on"
            raise at.refusal("too many agents can all hand off to each other", hint)
        for name in handoffs[way[-1]]:
            onward = (*way, name) if circle_of[name] == circle_of[way[-1]] else (name,)
            seats[way].handoffs.append(seat(onward[: onward.index(name) + 1]).id)
    return list(seats.values())
