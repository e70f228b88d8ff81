"""Which edges have settled, and so which nodes are due.

It is kept up to date edge by edge, so that a decision does not cost a walk of the whole graph.
"""

from bisect import bisect_left, insort
from collections.abc import Iterable
from dataclasses import dataclass, field

from pleach.engine.events import StepId
from pleach.engine.steps import NodeState
from pleach.graph.topology import ABORT, Link, Position, Topology


@dataclass
class Frontier:
    """The nodes that are ready or bypassed, updated as each edge settles."""

    topology: Topology
    nodes: dict[str, NodeState]
    ready: list[str] = field(default_factory=list)
    """Pending nodes that may start, the most urgent first."""
    bypassed: set[str] = field(default_factory=set)
    """Pending nodes whose edges have all settled with none taken."""
    unsettled: set[str] = field(default_factory=set)
    ended_loops: set[str] = field(default_factory=set)
    aborted: bool = False
    _awaited: dict[str, int] = field(default_factory=dict)
    _urgency: dict[str, tuple[int, Position]] = field(default_factory=dict)
    """Of the nodes in `ready`."""

    def is_settled(self, link: Link) -> bool:
        loop_is_over = link.leaves is None or link.leaves in self.ended_loops
        return self.nodes[link.source].settled and loop_is_over

    def is_taken(self, link: Link) -> bool:
        not_taken = self.nodes[link.source].not_taken
        return not_taken is not None and link.target not in not_taken

    def losses(self, id: str) -> set[str]:
        """The lost nodes that keep an edge into this one from being taken."""
        links = (link for link in self.topology.links_into[id] if not link.back)
        return {each for link in links for each in self.lost_on(link)}

    def lost_on(self, link: Link) -> list[str]:
        # A pass that has failed is no way out of its loop, unless a merge inside made up for that.
        body = self.topology.loop_bodies[link.leaves] if link.leaves else []
        inside = (each for each in body if not self._is_made_up_for(each, body))
        return [each for each in (link.source, *inside) if self.nodes[each].lost]

    def _is_made_up_for(self, id: str, body: list[str]) -> bool:
        later = self.topology.downstream(id).intersection(body) if self.nodes[id].lost else ()
        return any(self.nodes[each].status == "finished" for each in later)

    def is_ready(self, id: str) -> bool:
        return id in self._urgency

    def arrivals(self, id: str, *, back: bool = False) -> set[StepId]:
        """The steps that the taken edges into a node bring."""
        return {
            step
            for link in self.topology.links_into[id]
            if link.back == back and self.is_taken(link)
            for step in self.nodes[link.source].passes_on
        }

    def claim(self, id: str) -> None:
        """The node is no longer due."""
        self.bypassed.discard(id)
        if self.is_ready(id):
            del self.ready[self._place(self._urgency[id])]
            del self._urgency[id]

    def settle(self, id: str, not_taken: Iterable[str], passes_on: tuple[StepId, ...]) -> None:
        node = self.nodes[id]
        node.not_taken, node.passes_on = frozenset(not_taken), passes_on
        node.carried, node.feedback = frozenset(), ()
        self.unsettled.discard(id)
        self._release(link for link in self.topology.links_from[id] if link.leaves is None)

    def end_loop(self, head: str) -> None:
        self.ended_loops.add(head)
        for id in self.topology.loop_bodies[head]:
            self._release(link for link in self.topology.links_from[id] if link.leaves == head)

    def open(self, ids: Iterable[str]) -> None:
        """Makes nodes pending, for the first time or again."""
        opened = set(ids)
        self.ended_loops -= opened
        self.unsettled |= opened
        for id in opened:
            self.claim(id)
            node = self.nodes[id]
            node.status, node.not_taken, node.problem, node.exhausted = "pending", None, None, False
            node.lost = False
        for id in opened:
            links = (link for link in self.topology.links_into[id] if not link.back)
            self._awaited[id] = sum(not self.is_settled(link) for link in links)
            self._admit(id)

    def reconsider_abort(self) -> None:
        links = self.topology.links_into[ABORT]
        self.aborted = any(self.is_settled(link) and self.is_taken(link) for link in links)

    def drop(self, ids: Iterable[str]) -> None:
        """Skips the unsettled children of a step that has gone stale."""
        for id in self.unsettled.intersection(ids):
            self.claim(id)
            self.unsettled.discard(id)
            self.nodes[id].status, self.nodes[id].not_taken = "skipped", frozenset()

    def reshape(self, topology: Topology) -> None:
        """Takes on a new graph. Nodes that it changes must have been reopened already."""
        added = [id for id in topology.vertex if id not in self.topology.vertex]
        for id in self.topology.vertex.keys() - topology.vertex.keys():
            self.nodes[id].status, self.nodes[id].not_taken = "skipped", frozenset()
        for id in added:
            self.nodes.setdefault(id, NodeState(id))
        self.topology, self.ready, self._urgency, self.bypassed = topology, [], {}, set()
        self.unsettled &= topology.vertex.keys()
        self.open([*added, *(id for id in self.unsettled if self.nodes[id].status == "pending")])

    def _release(self, links: Iterable[Link]) -> None:
        for link in links:
            if link.target == ABORT:
                self.aborted |= self.is_taken(link)
            elif not link.back:
                self._awaited[link.target] -= 1
                self._admit(link.target)

    def _admit(self, id: str) -> None:
        if self._awaited[id] or self.nodes[id].status != "pending":
            return
        vertex, links = self.topology.vertex[id], self.topology.links_into[id]
        taken = vertex.entry or any(self.is_taken(link) for link in links if not link.back)
        if vertex.tolerates if self.losses(id) else taken:
            self._urgency[id] = -vertex.height, self.topology.position[id]
            insort(self.ready, id, key=self._urgency.__getitem__)
        else:
            self.bypassed.add(id)

    def place_after_siblings(self, id: str) -> int:
        """The index in `ready` just past the other items of its map, which stand together."""
        height, (*parent, _) = self._urgency[id]
        return self._place((height, (*parent, len(self.nodes))))

    def _place(self, urgency: tuple[int, Position]) -> int:
        return bisect_left(self.ready, urgency, key=self._urgency.__getitem__)
