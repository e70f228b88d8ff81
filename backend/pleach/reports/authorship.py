"""Finds the step of a run that wrote a line.

It goes by the log and not by `git blame`: a step's commit may have been made by another run, and
`gc` keeps only the files that differ between a run's snapshots.
"""

from collections.abc import Sequence

from pleach.engine.events import StepId
from pleach.engine.state import RunState
from pleach.engine.steps import Stage, Step, stage_of
from pleach.workspace.git.lines import Line
from pleach.workspace.git.objects import Objects


def writer(objects: Objects, state: RunState, result: str, line: Line) -> Step | None:
    """The step that wrote a line of `result`, the run's latest commit. None if the base had it."""
    if not state.policy.isolated:
        for change in reversed(state.changes_in_place):
            if not (earlier := line.before(objects, change.before, change.after)):
                return state.steps[change.step]
            line = earlier
        return None
    last = state.published or state.check
    sources: Sequence[StepId | None] = [last.source] if last else state.heads
    step = None
    while found := _inherited(objects, state, sources, result, line):
        step, line = found
        if step is None or step.snapshot is None:
            return None
        result = step.snapshot.commit
        sources = step.parents if stage_of(step.node) == Stage.JOIN else [step.source]
    if step is None:
        return None
    # A step may only pass on the commit of another, as a race does its winner's.
    history = state.history([step.id])
    return next(each for each in history if each.snapshot and each.snapshot.commit == result)


def _inherited(
    objects: Objects, state: RunState, sources: Sequence[StepId | None], commit: str, line: Line
) -> tuple[Step | None, Line] | None:
    """The line in the first of `sources` that has it, and the step whose snapshot that is."""
    for source in sources:
        while source and not state.steps[source].snapshot:
            source = state.steps[source].source
        files = state.files_of(source)
        if files and (earlier := line.before(objects, files.commit, commit)):
            return (state.steps[source] if source else None), earlier
    return None
