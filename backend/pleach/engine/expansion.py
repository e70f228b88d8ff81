"""The children of a map, a subworkflow or an agent, and the attempts at a task.

A child's id is its parent's step and its own name: `each.1.0`, `review.2.draft`. No declared id
has a dot in it.
"""

from dataclasses import dataclass

from msgspec.structs import replace

from pleach.engine.events import BlobId, StepExpanded, StepId
from pleach.graph.topology import ABORT, Link, ReviewGroup, Topology


@dataclass(frozen=True)
class Expansion:
    """The child nodes that one step has asked for, and how they are to be run."""

    children: Topology
    detail: BlobId
    at_once: int | None
    source: StepId | None
    """What the step started from, before its children's files."""
    race: bool


def parent_step(node: str) -> StepId | None:
    return node.rpartition(".")[0] or None


def outermost(node: str) -> str:
    return node.partition(".")[0]


def children_of(event: StepExpanded, height: int) -> Topology:
    """The children under their full ids. They gain the parent's `height`: it waits for them."""

    def scoped(id: str) -> str:
        return id if id == ABORT else f"{event.step}.{id}"

    def each(ids: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(scoped, ids))

    part, nodes = event.topology, event.topology.nodes
    if event.copies is not None:
        nodes = tuple(replace(nodes[0], id=str(index)) for index in range(event.copies))
    return Topology(
        tuple(
            replace(
                vertex,
                id=scoped(vertex.id),
                height=vertex.height + height,
                loops=each(vertex.loops),
                feedback_to=vertex.feedback_to and scoped(vertex.feedback_to),
                on_exhausted=vertex.on_exhausted and scoped(vertex.on_exhausted),
            )
            for vertex in nodes
        ),
        tuple(
            Link(
                scoped(link.source),
                scoped(link.target),
                link.back,
                link.leaves and scoped(link.leaves),
            )
            for link in part.links
        ),
        tuple(ReviewGroup(each(g.reviewers), each(g.waits_for)) for g in part.review_groups),
    )
