"""The shape of a compiled graph, as plain tables for the scheduler.

It holds no task or command, so it can stand in the trace. Being logged, it also keeps a stored
run's meaning when the compiler changes.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cached_property

from msgspec import Struct

END = "end"
ABORT = "abort"

Position = tuple[int, ...]


class Vertex(Struct, frozen=True, omit_defaults=True):
    """What the scheduler needs to know about one node."""

    id: str
    height: int
    """Nodes on the longest path from here on. The tallest ready node starts first."""
    entry: bool = False
    loops: tuple[str, ...] = ()
    """The heads of the loops that it is in, outermost first."""
    max_iterations: int | None = None
    feedback_to: str | None = None
    max_rounds: int = 0
    on_exhausted: str | None = None
    resources: tuple[str, ...] = ()
    idle: bool = False
    """It only waits, so it holds no job."""
    fileless: bool = False
    """It never changes a file, so its result needs no join."""
    tolerates: bool = False
    """It runs even if some of the branches into it have failed."""
    tolerated: bool = False
    """Every path from it leads to such a node."""


class Link(Struct, frozen=True, omit_defaults=True):
    """What the scheduler needs to know about one edge."""

    source: str
    target: str
    back: bool = False
    leaves: str | None = None
    """The outermost loop that it leaves. It settles only when that loop ends."""


class ReviewGroup(Struct, frozen=True):
    """Reviewers whose feedback must go out together, or timing would decide who is heard."""

    reviewers: tuple[str, ...]
    waits_for: tuple[str, ...]


class Topology(Struct, frozen=True, omit_defaults=True, dict=True):
    """A graph's nodes and edges without their text, indexed for the scheduler."""

    nodes: tuple[Vertex, ...] = ()
    links: tuple[Link, ...] = ()
    review_groups: tuple[ReviewGroup, ...] = ()
    lockstep: bool = False

    @cached_property
    def groups(self) -> list[ReviewGroup]:
        return list(self.review_groups)

    @cached_property
    def vertex(self) -> dict[str, Vertex]:
        return {vertex.id: vertex for vertex in self.nodes}

    @cached_property
    def idle(self) -> set[str]:
        return {vertex.id for vertex in self.nodes if vertex.idle}

    @cached_property
    def position(self) -> dict[str, Position]:
        """Declared order, which breaks every tie."""
        return {vertex.id: (index,) for index, vertex in enumerate(self.nodes)}

    @cached_property
    def links_from(self) -> dict[str, list[Link]]:
        table: dict[str, list[Link]] = defaultdict(list)
        for link in self.links:
            table[link.source].append(link)
        return table

    @cached_property
    def links_into(self) -> dict[str, list[Link]]:
        table: dict[str, list[Link]] = defaultdict(list)
        for link in self.links:
            table[link.target].append(link)
        return table

    @cached_property
    def loop_bodies(self) -> dict[str, list[str]]:
        table: dict[str, list[str]] = {}
        for vertex in self.nodes:
            for head in vertex.loops:
                table.setdefault(head, []).append(vertex.id)
        return table

    def graft(self, part: "Topology", at: Position) -> None:
        """Adds a step's new children to the tables above. `nodes` and `links` stay as declared."""
        known = {id for id in part.vertex if id in self.vertex}
        self.vertex.update({id: each for id, each in part.vertex.items() if id not in known})
        self.position.update({id: at + place for id, place in part.position.items()})
        self.loop_bodies.update(part.loop_bodies)
        self.idle.update(part.idle)
        self.groups.extend(group for group in part.groups if known.isdisjoint(group.reviewers))
        for link in part.links:
            if not known.issuperset((link.source, link.target)):
                self.links_from[link.source].append(link)
                self.links_into[link.target].append(link)

    def downstream(self, *starts: str) -> set[str]:
        """The given nodes, and all that follow them along forward links."""
        found, frontier = set(starts), list(starts)
        while frontier:
            for link in self.links_from[frontier.pop()]:
                if not link.back and link.target in self.vertex and link.target not in found:
                    found.add(link.target)
                    frontier.append(link.target)
        return found


def in_topological_order(
    parents: Mapping[str, Collection[str]], rank: Callable[[str], tuple[object, ...]]
) -> list[str]:
    """Each id after its parents. Of those that could come next, the lowest in rank does."""
    # Not with NetworkX, since reading a stored run must not wait for its import.
    children: dict[str, list[str]] = defaultdict(list)
    for id, own in parents.items():
        for parent in own:
            children[parent].append(id)
    unmet = {id: len(own) for id, own in parents.items()}
    free, ordered = sorted((rank(id), id) for id in parents if not unmet[id]), []
    while free:
        _, id = heapq.heappop(free)
        ordered.append(id)
        for child in children[id]:
            unmet[child] -= 1
            if not unmet[child]:
                heapq.heappush(free, (rank(child), child))
    return ordered
