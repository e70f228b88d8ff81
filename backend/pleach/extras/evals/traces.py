"""What a run did, without what differs from one run to the next: ids, times, text and order."""

from collections import defaultdict

from pleach.engine.events import ToolCalled
from pleach.engine.steps import Stage, stage_of
from pleach.store.run import Run

_BY_THE_WAY = (Stage.JOIN, Stage.BASELINE)


def normalised_trace(run: Run) -> list[str]:
    """A line for each step, with its tools. Steps that ran side by side are in declared order."""
    state, tools = run.state, defaultdict[str, list[str]](list)
    for call in run.events(ToolCalled):
        tools[call.step].append(call.tool)
    steps = [step for step in state.history(state.steps) if stage_of(step.node) not in _BY_THE_WAY]
    steps.sort(key=lambda step: step.node not in (Stage.PARTITION, Stage.PLAN))
    lines = []
    for step in steps:
        ending = "failed" if step.failed else step.outcome or "finished" if step.done else "stopped"
        called = f" ({', '.join(tools[step.id])})" if tools[step.id] else ""
        lines.append(f"{step.node}: {ending}{called}")
    skipped = (vertex.id for vertex in state.topology.nodes if not state.nodes[vertex.id].steps)
    return lines + [f"{id}: did not run" for id in skipped]
