"""A run while a process carries it on: its log, its settings, its project and its models."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pleach.engine.events import BlobId, Proposal
from pleach.graph.compiler import CompiledGraph
from pleach.graph.schema import Graph
from pleach.models.catalog import Catalog
from pleach.settings.schema import Settings
from pleach.store.blobs import Blobs
from pleach.store.log import Run
from pleach.workspace.project import Project
from pleach_sandbox import Policy


@dataclass(frozen=True)
class Surroundings:
    """What is read afresh each time that a run is started or carried on."""

    settings: Settings
    env: Mapping[str, str]
    project: Project
    sandbox: Policy
    catalog: Catalog


@dataclass
class Session:
    run: Run
    around: Surroundings
    on_activity: Callable[[str, str], None] = lambda *_: None
    """Told what a node is doing this moment. It is for a live view, and is never logged."""
    _graphs: dict[BlobId, Graph] = field(default_factory=dict)

    @property
    def graph(self) -> Graph:
        """The approved graph; an empty one while there is none."""
        approved = self.run.state.graph
        if approved is None:
            return Graph()
        if approved.definition not in self._graphs:
            self._graphs[approved.definition] = graph_of(self.run.store.blobs, approved)
        return self._graphs[approved.definition]


def propose(blobs: Blobs, compiled: CompiledGraph) -> Proposal:
    definition = blobs.put(compiled.graph.as_written())
    return Proposal(definition, compiled.topology, compiled.graph.has_coding_tasks)


def graph_of(blobs: Blobs, proposal: Proposal) -> Graph:
    return Graph.model_validate(blobs.get(proposal.definition))
