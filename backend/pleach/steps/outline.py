"""What a node's id stands for, inside other nodes too, and the state that it sees."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import convert

from pleach.engine.events import BlobId, Proposal, StepId
from pleach.engine.expansion import parent_step
from pleach.engine.steps import Stage, Step
from pleach.graph.references import Item
from pleach.graph.schema.nodes import AgentNode, TaskNode
from pleach.graph.schema.workflow import AnyNode, Graph, MapNode, SubworkflowNode
from pleach.graph.state import Reducers, Values, patched
from pleach.steps.children import LoggedChildren, node_of
from pleach.steps.state_replay import Replayer
from pleach.store.blobs import BlobReader
from pleach.store.run import Run

_INHERITED = ("retry", "cache", "resources", "idempotent")


@dataclass(frozen=True)
class Frame:
    """A graph at work, with a state of its own: the run's, or a subworkflow's."""

    graph: Graph
    folder: Path
    text: str
    state: Values
    prefix: str = ""
    """What the ids of its nodes start with."""


@dataclass(frozen=True)
class Place:
    """A node, with the graph that it runs in and the map items that it can see."""

    node: AnyNode
    frame: Frame
    items: Mapping[str, Item] = field(default_factory=dict)
    outer: "Place | None" = None

    @property
    def read_only(self) -> bool:
        own = (self.node.access or self.frame.graph.access) == "read-only"
        return own or (self.outer is not None and self.outer.read_only)


class Outline:
    """Finds the node and the state that an id stands for, in one approved graph.

    Without the graph's reducers in Python, it goes by what they recorded.
    """

    def __init__(self, run: Run, reducers: Reducers | None = None) -> None:
        self.reducers = reducers or {}
        approved, request = run.state.graph, run.request
        self.definition: BlobId | None = approved.definition if approved else None
        graph = graph_of(run.blobs, approved) if approved else Graph()
        self.top = Frame(graph, Path(request.path or "_").parent, request.text, request.state)
        self._run = run
        self._places = {node.id: Place(node, self.top) for node in graph.nodes}
        self._details: dict[BlobId, Any] = {}
        self._replayers: dict[str, Replayer] = {}
        self._inherited: dict[tuple[StepId, str], AnyNode] = {}

    def place(self, id: str) -> Place | None:
        """None for one of Pleach's own stages, and for a node that a revision has removed."""
        if id in self._places:
            return self._places[id]
        step = self._run.state.steps.get(parent_step(id) or "")
        if step and step.expansion and (outer := self.place(step.node)):
            name = id.rpartition(".")[2]
            if found := self._child(step, outer, name):
                self._places[id] = found
        return self._places.get(id)

    def node(self, id: str) -> AnyNode | None:
        return place.node if (place := self.place(id)) else None

    def inner_frame(self, step: Step, outer: Place) -> Frame:
        assert isinstance(outer.node, SubworkflowNode)
        given, folder = self._detail(step), (outer.frame.folder / (outer.node.file or "_")).parent
        return Frame(outer.node.graph, folder, given["text"], given["state"], f"{step.id}.")

    def state_seen_by(self, step: Step, frame: Frame) -> Values:
        return self.state_after((*self._earlier_rounds(step), *step.parents), frame)

    def state_once(self, step: Step, frame: Frame) -> Values:
        """What it saw, with its own patch on top."""
        if not step.done:
            return self.state_seen_by(step, frame)
        return self.state_after((*self._earlier_rounds(step), step.id), frame)

    def state_now(self) -> Values:
        state = self._run.state
        last = (state.check.id,) if state.check and state.check.reduced else state.heads
        return self.state_after(last, self.top) or self.top.state

    def _earlier_rounds(self, step: Step) -> list[StepId]:
        state = self._run.state
        steps = state.steps.values() if state.topology.lockstep else ()
        return [
            each.id
            for each in steps
            if each.done and not each.stale and 0 < each.round < step.round
        ]

    def state_after(self, steps: tuple[StepId, ...], frame: Frame) -> Values:
        """Their patches and their ancestors', each once, in causal order."""
        if not frame.graph.keys:
            return {}
        if frame.prefix not in self._replayers:
            self._replayers[frame.prefix] = Replayer(
                self._run.state,
                frame.state,
                partial(self._patches, frame),
                partial(patched, frame.graph.keys, own=self.reducers),
            )
        return self._replayers[frame.prefix].after(steps)

    def _patches(self, frame: Frame, step: Step) -> list[Values]:
        blobs = [*filter(None, (step.patch, None if self.reducers else step.reduced))]
        place = self.place(step.node) if blobs else None
        patches: list[Values] = []
        if place.frame.prefix == frame.prefix if place else step.node == Stage.CHECK:
            for patch in map(self._run.blobs.get, blobs):
                patches += patch if isinstance(patch, list) else [patch]
        return patches

    def _child(self, step: Step, outer: Place, name: str) -> Place | None:
        node, frame, items = outer.node, outer.frame, outer.items
        if isinstance(node, TaskNode) and name.isdecimal():
            entrants = node.entrants()[int(name) - 1 :]
            return Place(entrants[0], frame, items, outer) if entrants else None
        if isinstance(node, AgentNode):
            return self._child_of_an_agent(step, outer, name)
        if isinstance(node, MapNode) and name.isdecimal():
            item = Item(self._detail(step)[int(name)], node.item_as)
            inner, items = node.node, {**items, "item": item, node.item_as: item}
        elif isinstance(node, SubworkflowNode) and name in node.graph.node:
            inner, frame, items = node.graph.node[name], self.inner_frame(step, outer), {}
        else:
            return None
        assert inner is not None
        if (key := (step.id, inner.id)) not in self._inherited:  # A map's items share one.
            inherited = {each: getattr(inner, each) or getattr(node, each) for each in _INHERITED}
            self._inherited[key] = inner.model_copy(update=inherited)
        return Place(self._inherited[key], frame, items, outer)

    def _child_of_an_agent(self, step: Step, outer: Place, name: str) -> Place | None:
        """Each has a frame of its own, which holds only the nodes that it needs."""
        assert isinstance(outer.node, AgentNode)
        logged = convert(self._detail(step), LoggedChildren)
        known = {child.id: child for child in logged.children}
        if not (child := known.get(name)):
            return None
        nodes = tuple(node_of(known[id], outer.node) for id in dict.fromkeys((*child.needs, name)))
        graph = Graph(nodes=nodes, mcp_servers=outer.frame.graph.mcp_servers)
        text = outer.frame.text if child.kind == "action" else child.text
        frame = Frame(graph, outer.frame.folder, text, {}, f"{step.id}.")
        return Place(nodes[-1], frame, logged.values_of(child), outer)

    def _detail(self, step: Step) -> Any:
        assert step.expansion is not None
        if (blob := step.expansion.detail) not in self._details:
            self._details[blob] = self._run.blobs.get(blob)
        return self._details[blob]


def graph_of(blobs: BlobReader, proposal: Proposal) -> Graph:
    return Graph.model_validate(blobs.get(proposal.definition))
