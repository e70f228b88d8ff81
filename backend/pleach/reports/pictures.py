"""Pictures of workflow files, and of runs as they are or as they were."""

from collections import Counter, defaultdict
from pathlib import Path

from pleach.engine import events as e
from pleach.engine.expansion import parent_step
from pleach.errors import InputError
from pleach.graph.compiler.compile import CompiledGraph
from pleach.graph.pictures.picture import Pair, Picture, Progress, picture_of
from pleach.graph.schema.workflow import Graph
from pleach.graph.topology import Topology
from pleach.reports.detail import step_named
from pleach.reports.run_report import report, shown_graph
from pleach.reports.schema import RunReport
from pleach.store.run import Run

_TURNS = e.StepStarted | e.StepExpanded | e.StepEnded


class _Earlier(Run):
    def status(self) -> e.RunStatus:
        # A run that seems to be going on would be taken for a crashed one, and read to its end.
        return self.state.status


def file_picture(path: Path, compiled: CompiledGraph) -> Picture:
    graph = compiled.graph
    about = graph.description or graph.goal or _counted(len(graph.nodes), "node")
    return picture_of(graph, compiled.topology, graph.name or path.name, about)


def run_picture(run: Run, step: str | None = None) -> Picture:
    """`step` is a step's id, a node's for its last step, or else the number of an event."""
    moment = ""
    if step is not None:
        seq, name = _moment(run, step)
        run, moment = _Earlier(run.store, run.id, up_to=seq), f", just after {name}"
    graph, topology = shown_graph(run)
    if not graph.nodes:
        hint = f"it is drawn once it has a plan; `pleach events {run.id}` shows when that is"
        raise InputError(f"run {run.id} has no graph{moment or ' yet'}", hint)
    found = report(run)
    statuses = {id: node.status for id, node in found.nodes.items()}
    progress = Progress(statuses, _remarks(run, found), _taken(run, graph, topology))
    title = graph.name or found.goal
    return picture_of(graph, topology, title, f"Run {run.id}{moment}: {found.status}", progress)


def _moment(run: Run, name: str) -> tuple[int, str]:
    if name.isdecimal() and not run.state.node(name).steps:
        if len(name) > 18 or not 1 <= int(name) <= len(run.records):
            hint = f"give a number from 1 to {len(run.records)}, or a step's id"
            raise InputError(f"run {run.id} has no event {name}", hint)
        return int(name), f"event {int(name)}"
    id = step_named(run, name)
    turns = (r.seq for r in run.records if isinstance(r.event, _TURNS) and r.event.step == id)
    return max(turns), id


def _remarks(run: Run, found: RunReport) -> dict[str, str]:
    children: dict[str | None, Counter[str]] = defaultdict(Counter)
    for id, child in found.children.items():
        children[parent_step(id)][child.status] += 1
    remarks = {}
    for id, node in found.nodes.items():
        said = [_counted(node.steps, "step")] if node.steps > 1 else []
        if node.steps and (inside := children[run.state.nodes[id].steps[-1].id]):
            said.append(f"{inside['finished']} of {inside.total()} done")
            said += [f"{inside['failed']} failed"] if inside["failed"] else []
        remarks[id] = ", ".join([*said, "cached"] if node.cached else said)
    return remarks


def _taken(run: Run, graph: Graph, topology: Topology) -> set[Pair]:
    """The edges that were taken in any pass. The scheduler's state knows only of the latest."""
    leaves = {(link.source, link.target): link.leaves for link in topology.links}
    taken: set[Pair] = set()
    latest: dict[str, set[Pair]] = {}
    for record in run.records:
        match record.event:
            case e.FeedbackSent(reviewers=ids):
                vertices = (topology.vertex[id] for id in ids if id in topology.vertex)
                taken |= {(each.id, each.feedback_to) for each in vertices if each.feedback_to}
            case e.LoopEnded(node=head):
                # An edge out of a loop counts only if the last pass takes it.
                ways = (latest.get(id, ()) for id in topology.loop_bodies.get(head, ()))
                taken |= {pair for pairs in ways for pair in pairs if leaves.get(pair) == head}
            case e.StepFinished() | e.StepFailed() | e.NodeExhausted() | e.NodeSkipped() as event:
                if event.node in graph.node:
                    latest[event.node] = {(event.node, to) for to in _targets(run, graph, event)}
                    taken |= {pair for pair in latest[event.node] if not leaves.get(pair)}
    return taken


def _targets(run: Run, graph: Graph, event: e.AnyEvent) -> set[str]:
    match event:
        case e.StepEvent(step=step) if run.state.steps[step].stale:
            return set()
        case e.StepFinished(node=id, not_taken=not_taken) if event.outcome != "objected":
            return {route.target for route in graph.routes_from[id]} - set(not_taken)
        case e.StepFailed(handlers=handlers):
            return set(handlers)
        case e.NodeExhausted(node=id) if handler := graph.node[id].on_exhausted:
            return {handler}
    return set()


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
