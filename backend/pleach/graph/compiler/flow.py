"""Control flow: where a graph starts, which edges close loops, and what waits for what."""

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from pleach.graph.compiler.cycles import (
    Digraph,
    Edge,
    back_edges,
    cyclic_components,
    loop_body,
    shortest_cycle,
)
from pleach.graph.compiler.traits import traits_of
from pleach.graph.diagnostics import Code, Location, Report
from pleach.graph.schema.nodes import MergeNode, TaskNode
from pleach.graph.schema.workflow import AnyNode, Graph
from pleach.graph.topology import END, Link, ReviewGroup, Topology, Vertex
from pleach.libraries import unshadowed

with unshadowed("networkx"):
    import networkx as nx

DEFAULT_ITERATIONS = 10


class Flow:
    """The control flow of one graph.

    Tolerates unknown ids and bad cycles, since it is also what reports them.
    """

    def __init__(self, graph: Graph) -> None:
        self.nodes: dict[str, AnyNode] = {}
        self.at: dict[str, Location] = {}
        for index, node in enumerate(graph.nodes):
            self.nodes.setdefault(node.id, node)
            self.at.setdefault(node.id, ("nodes", index))
        self._lockstep = graph.schedule == "lockstep"
        self.routes = [route for route in graph.routes() if route.source in self.nodes]

        self.full = self._digraph((route.source, route.target) for route in self.routes)
        self._cyclic = cyclic_components(self.full)
        self.entries = [id for id in graph.entry if id in self.nodes] or self._default_entries()
        self.reachable = _reached(self.full, self.entries)
        live = [edge for edge in self.full.edges if edge[0] in self.reachable]
        self.back = back_edges(live, self.entries, self._cyclic)
        self.forward = self._digraph(edge for edge in live if edge not in self.back)

    def check(self, report: Report) -> None:
        self._check_cycles(report)
        for id, node in self.nodes.items():
            if id not in self.reachable:
                hint = "add an edge to it, list it in `entry`, or remove it"
                report.add(Code.UNREACHABLE_NODE, self.at[id], f"`{id}` can never run", hint)
            if isinstance(node, TaskNode) and node.feedback and node.feedback.to in self.nodes:
                self._check_feedback(id, node.feedback.to, report)

    def ordered(self, one: str, other: str) -> bool:
        return nx.has_path(self.forward, one, other) or nx.has_path(self.forward, other, one)

    def can_precede(self, earlier: str, later: str) -> bool:
        """Whether some step of `earlier` can be an ancestor of some step of `later`."""
        if earlier == later:
            return bool(self._loops_of[later])
        return nx.has_path(self.full, earlier, later)

    def run_together(self, one: str, other: str) -> bool:
        """Whether the start or a node is certain to lead to both, unlike two branches."""
        first, second = ({id, *nx.ancestors(self._certain, id)} for id in (one, other))
        from_start = not first.isdisjoint(self.entries) and not second.isdisjoint(self.entries)
        return from_start or not first.isdisjoint(second)

    @cached_property
    def batches(self) -> tuple[tuple[str, ...], ...]:
        """The nodes that can run, by how many must run before them."""
        generations = nx.topological_generations(self.forward)
        return tuple(self._declared(self.reachable.intersection(each)) for each in generations)

    def critical_path(self) -> tuple[str, ...]:
        path = [self.batches[-1][0]]
        for batch in map(set, reversed(self.batches[:-1])):
            path.append(next(id for id in self.forward.predecessors(path[-1]) if id in batch))
        return tuple(reversed(path))

    def topology(self) -> Topology:
        height: dict[str, int] = {}
        for id in self._last_first:
            height[id] = 1 + max(map(height.__getitem__, self.forward.successors(id)), default=0)
        pairs = dict.fromkeys(
            (route.source, route.target)
            for route in self.routes
            if route.source in self.reachable and route.target != END
        )
        entries = set(self.entries)
        return Topology(
            nodes=tuple(self._vertex(id, height[id], id in entries) for id in self.nodes),
            links=tuple(self._link(*pair) for pair in pairs),
            review_groups=self._review_groups(),
            lockstep=self._lockstep,
        )

    def _digraph(self, edges: Iterable[Edge]) -> Digraph:
        digraph: Digraph = nx.DiGraph()
        digraph.add_nodes_from(self.nodes)
        digraph.add_edges_from(edge for edge in edges if edge[1] in self.nodes)
        return digraph

    @cached_property
    def _certain(self) -> Digraph:
        return self._digraph((route.source, route.target) for route in self.routes if route.certain)

    @cached_property
    def _last_first(self) -> list[str]:
        unreachable = [id for id in self.nodes if id not in self.reachable]
        return [*chain(unreachable, *self.batches)][::-1]

    def _default_entries(self) -> list[str]:
        """The first declared node of each part that nothing outside it leads to."""
        roots = [id for id, parents in self.full.in_degree if not parents]
        closed = (
            part
            for part in self._cyclic
            if all(part.issuperset(self.full.predecessors(id)) for id in part)
        )
        return [*roots, *map(self._first, closed)]

    @cached_property
    def _bodies(self) -> dict[str, set[str]]:
        heads = self._declared(head for _, head in self.back)
        return {head: loop_body(self.full, head, self.back) & self.reachable for head in heads}

    @cached_property
    def _loops_of(self) -> dict[str, list[str]]:
        loops: dict[str, list[str]] = {id: [] for id in self.nodes}
        for head in sorted(self._bodies, key=lambda head: -len(self._bodies[head])):
            for id in self._bodies[head]:
                loops[id].append(head)
        return loops

    def _check_cycles(self, report: Report) -> None:
        if not self._cyclic:
            return
        endless = self._digraph(
            (route.source, route.target)
            for route in self.routes
            if route.certain and not self.nodes[route.source].on_exhausted
        )
        if cycles := self._cycles(endless):
            for cycle in cycles:
                message = f"this cycle has no exit: {' -> '.join(cycle)}"
                hint = (
                    "remove one of its edges; to repeat work, use `feedback` or a `when` on an edge"
                )
                report.add(Code.CYCLE_WITH_NO_EXIT, self.at[cycle[0]], message, hint)
            return
        for cycle in self._cycles(self.forward):
            message = f"this cycle can be entered at more than one node: {' -> '.join(cycle)}"
            hint = "lead every edge from outside the cycle to its first node"
            report.add(Code.CYCLE_WITH_TWO_ENTRANCES, self.at[cycle[0]], message, hint)
        for head, body in self._bodies.items():
            if not any(self.nodes[id].max_iterations for id in body):
                message = (
                    f"the loop at `{head}` relies on the default of {DEFAULT_ITERATIONS} passes"
                )
                hint = f"set `max_iterations` on `{head}`"
                report.add(Code.LOOP_WITH_THE_DEFAULT_BOUND, self.at[head], message, hint)

    def _cycles(self, digraph: Digraph) -> list[list[str]]:
        """One from each component, written with its first node again at the end."""
        parts = cyclic_components(digraph)
        return [shortest_cycle(digraph, part, self._first(part)) for part in parts]

    def _check_feedback(self, id: str, target: str, report: Report) -> None:
        at = (*self.at[id], "feedback", "to")
        if id in self.reachable and target not in nx.ancestors(self.forward, id):
            message = f"`{id}` sends feedback to `{target}`, which is not one of its ancestors"
            hints = [f"add `{target}` to the `needs` of `{id}`"] if target != id else []
            if parents := " or ".join(f"`{parent}`" for parent in self.forward.predecessors(id)):
                hints.append(f"send the feedback to {parents}")
            hint = ", or ".join(hints) or "let a later node send the feedback"
            report.add(Code.FEEDBACK_TO_A_NON_ANCESTOR, at, message, hint)
        elif self._loops_of[target]:
            message = f"`{id}` sends feedback to `{target}`, which is inside a loop"
            hint = "send it to a node before the loop, or use an edge with `when` instead"
            report.add(Code.FEEDBACK_INTO_A_LOOP, at, message, hint)

    def _vertex(self, id: str, height: int, entry: bool) -> Vertex:
        node, loops = self.nodes[id], self._loops_of[id]
        feedback = node.feedback if isinstance(node, TaskNode) else None
        return Vertex(
            id=id,
            height=height,
            entry=entry,
            loops=tuple(loops),
            max_iterations=self._bound(id) if loops else None,
            feedback_to=feedback.to if feedback else None,
            max_rounds=feedback.max_rounds if feedback else 0,
            on_exhausted=node.on_exhausted,
            tolerates=_tolerates(node),
            tolerated=id in self._tolerated,
            **traits_of(node),
        )

    @cached_property
    def _tolerated(self) -> set[str]:
        """The nodes from which every path leads to a merge that can do without them."""
        found: set[str] = set()
        for id in self._last_first:
            safe = [
                child in found or _tolerates(self.nodes[child])
                for child in self.forward.successors(id)
            ]
            if safe and all(safe):
                found.add(id)
        return found

    def _bound(self, id: str) -> int:
        """A node with no bound of its own must not cut short a loop that was given a longer one."""
        if own := self.nodes[id].max_iterations:
            return own
        body = self._bodies[self._loops_of[id][-1]]
        longest = max(self.nodes[other].max_iterations or 0 for other in body)
        # One more, so that the node that has the bound is the one that is refused.
        return max(DEFAULT_ITERATIONS, longest + 1)

    def _link(self, source: str, target: str) -> Link:
        left = (head for head in self._loops_of[source] if target not in self._bodies[head])
        return Link(source, target, (source, target) in self.back, next(left, None))

    def _review_groups(self) -> tuple[ReviewGroup, ...]:
        reviewers: dict[str, list[str]] = {}
        for id, node in self.nodes.items():
            if isinstance(node, TaskNode) and node.feedback and id in self.reachable:
                reviewers.setdefault(node.feedback.to, []).append(id)

        redone: dict[str, set[str]] = {}
        waits_for: dict[str, set[str]] = {}
        for target, ids in reviewers.items():
            # What follows every reviewer has not run yet when one of them objects.
            held = set.intersection(*(nx.descendants(self.forward, id) for id in ids))
            redone[target] = {target, *nx.descendants(self.forward, target)} - held
            waits_for[target] = _reached(self.full.reverse(copy=False), redone[target])

        waiting: Digraph = nx.DiGraph()
        waiting.add_nodes_from(reviewers)
        waiting.add_edges_from(
            (a, b) for a in reviewers for b in reviewers if waits_for[a] & redone[b]
        )
        groups = [
            ReviewGroup(
                reviewers=self._declared(id for target in part for id in reviewers[target]),
                waits_for=self._declared(id for target in part for id in waits_for[target]),
            )
            for part in nx.strongly_connected_components(waiting)
        ]
        return tuple(sorted(groups, key=lambda group: self.at[group.reviewers[0]]))

    def _first(self, ids: Iterable[str]) -> str:
        return min(ids, key=self.at.__getitem__)

    def _declared(self, ids: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted(set(ids), key=self.at.__getitem__))


def _reached(digraph: Digraph, starts: Iterable[str]) -> set[str]:
    """The starts, and all that they lead to."""
    return set(chain.from_iterable(nx.bfs_layers(digraph, list(starts))))


def _tolerates(node: AnyNode) -> bool:
    return isinstance(node, MergeNode) and node.success_threshold != "all"
