"""Finds the nodes that break the merged result's check, by checking partial merges. No model."""

import asyncio
from collections.abc import Sequence

from msgspec import convert, to_builtins

from pleach.checking.minimal_subset import smallest_failing
from pleach.engine.events import Snapshot, StepId
from pleach.engine.state import RunState
from pleach.engine.steps import Stage, stage_of
from pleach.errors import PleachError, listed
from pleach.evidence.commands import Commands, commands_for
from pleach.evidence.judgement import judge
from pleach.steps.context import Result, StepContext
from pleach.steps.guards import within
from pleach.store.output_shapes import Culprits
from pleach.store.run import Run
from pleach.workspace.snapshots.join import join

MOST_FOOTHOLDS = 8


def culprits_of(run: Run) -> Culprits | None:
    """Unless the nodes that it was about have run again since."""
    steps = run.state.steps
    for step in run.state.finished(Stage.BISECT)[-1:]:
        if not any(steps[parent].stale for parent in step.parents):
            return convert(run.output(step), Culprits)
    return None


async def run(context: StepContext) -> Result:
    assert context.run.state.check is not None
    output = context.run.output(context.run.state.check)
    failed = [check["command"] for check in output["checks"] if not check["passed"]]
    logged, commands = output.get("broken", failed)[0], commands_for(context, context.step.parents)
    # The log has a mask for any secret in it.
    command = next((each for each in commands.all if context.redact(each) == logged), logged)
    seconds, said = context.settings.limits.bisect_time, "`limits.bisect_time` allows only"
    try:
        async with within(seconds, PleachError, said, ""):
            found = await _search(context, _Trials(context, commands.only(command), command))
    except PleachError as error:  # A repair can do without.
        found = Culprits(command, [], [], f"The nodes that break it were not found: {error.cause}.")
    return Result(to_builtins(found))


async def _search(context: StepContext, trials: "_Trials") -> Culprits:
    state, command = context.run.state, trials.command

    def names(steps: Sequence[StepId]) -> list[str]:
        return list(dict.fromkeys(state.steps[id].node for id in steps))

    def owns_the_check(id: StepId) -> bool:
        node = context.active.outline.node(state.steps[id].node)
        return node is not None and node.check_command == command

    # A check may need some node's work, such as the test that it runs, before it can pass at all.
    suspects = trials.suspects
    singles = sorted(suspects, key=lambda id: not owns_the_check(id))[:MOST_FOOTHOLDS]
    for foothold in ([], *([id] for id in singles)):
        if await trials.passes(foothold):
            break
    else:
        text = "It also fails with no node's work, and with single nodes', so none stands out."
        return Culprits(command, [], [], text)

    nodes = names(await _culprits(context.run.state, trials, foothold))
    text = f"{listed(nodes)} {'breaks it' if len(nodes) == 1 else 'break it together'}"
    text += f", on top of {listed(names(foothold))}." if foothold else "."
    return Culprits(command, nodes, names(foothold), text)


async def _culprits(state: RunState, trials: "_Trials", sound: list[StepId]) -> list[StepId]:
    def with_ancestors(steps: Sequence[StepId]) -> set[StepId]:
        return {*steps, *state.steps.ancestors(steps)}

    async def fails(steps: Sequence[StepId]) -> bool:
        return await trials.passes([*sound, *steps]) is False

    given = with_ancestors(sound)
    suspects = [id for id in trials.suspects if id not in given]
    found = await smallest_failing(suspects, fails, with_ancestors)
    # A node may break the check only for a later one to mend it, as a test and its fix do.
    later = [id for id in suspects if not with_ancestors([id]).isdisjoint(found)]
    if await trials.passes([*sound, *later]):
        return await _culprits(state, trials, [*sound, *later])
    return found


class _Trials:
    def __init__(self, context: StepContext, commands: Commands, command: str) -> None:
        self.command, self._commands = command, commands
        self._context = context
        self._state = state = context.run.state
        self.suspects = [step.id for step in state.contributions(context.step.parents)]
        self._results: dict[tuple[StepId, ...], bool | None] = {self._tips(self.suspects): False}
        self._joins = {
            tuple(map(state.files_of, step.parents)): state.files_of(step.id)
            for step in state.steps.values()
            if step.done and stage_of(step.node) == Stage.JOIN
        }

    async def passes(self, steps: Sequence[StepId]) -> bool | None:
        """With the work of these steps and their ancestors. None if that does not merge."""
        if (tips := self._tips(steps)) not in self._results:
            made: list[str] = []
            try:
                files = await asyncio.to_thread(self._merge, tips, made)
                self._results[tips] = await self._check(files) if files else None
            finally:
                for layer in made:
                    self._context.project.layers.discard(layer)
        return self._results[tips]

    def _tips(self, steps: Sequence[StepId]) -> tuple[StepId, ...]:
        return tuple(self._state.steps.latest(self._state.in_order(steps)))

    def _merge(self, tips: tuple[StepId, ...], made: list[str]) -> Snapshot | None:
        ours, *others = [self._state.files_of(id) for id in tips or [None]]
        for theirs in others:
            assert ours and theirs  # noqa: PT018
            if resolved := self._joins.get((ours, theirs)):
                ours = resolved
                continue
            joined = join(self._context.project, ours, theirs)
            made += {joined.snapshot.layer} - {ours.layer, theirs.layer}
            if joined.messages or joined.needs_setup:
                return None
            ours = joined.snapshot
        return ours

    async def _check(self, files: Snapshot) -> bool:
        context = self._context
        judging = judge(context, self._commands, files, since=self._state.base)
        return (await context.unless_paused(judging)).outcome != "failed"
