"""The checks on a whole project: on the base while planning, and on the merged result."""

from msgspec import to_builtins

from pleach.engine.events import Outcome, Problem, Snapshot
from pleach.engine.steps import Stage
from pleach.steps.checks import checks_of, grant_hint, graph_checks, node_checks, run_checks
from pleach.steps.context import Result, StepContext
from pleach.store.output_shapes import Check


async def baseline(context: StepContext) -> Result:
    async with context.workspace(disposable=True) as workspace:
        checks = await run_checks(context, workspace, context.request.detected_checks)
    state = context.run.state
    if state.inherited and (failing := [check.command for check in checks if not check.passed]):
        # What an earlier run has broken is this one's to mend, and no fault of the project's.
        async with context.workspace(state.base, disposable=True) as workspace:
            again = await run_checks(context, workspace, failing)
        checks = [*(check for check in checks if check.passed), *again]
    for check in checks:
        if not check.passed:
            hint = grant_hint(context, check.output) or "name another command with --check"
            hint += "; if it still fails at the end, the result waits for a yes"
            context.warn(Problem(f"`{check.command}` already fails, before any change", hint))
    return Result({"checks": to_builtins(checks)})


async def run(context: StepContext) -> Result:
    outcome, checks = await check_result(context)
    output = "\n".join(check.output for check in checks if not check.passed)
    if outcome == "failed" and (hint := grant_hint(context, output)):
        context.warn(Problem("a check failed on the merged result", hint))
    return Result({"checks": to_builtins(checks)}, outcome=outcome)


async def check_result(
    context: StepContext, result: Snapshot | None = None
) -> tuple[Outcome, list[Check]]:
    commands = [*graph_checks(context), *node_checks(context, context.step.parents)]
    async with context.workspace(result, disposable=True) as workspace:
        checks = await run_checks(context, workspace, list(dict.fromkeys(commands)))

    failing = {check.command for check in checks if not check.passed}
    if not failing:
        return ("passed" if checks else "unchecked"), checks
    return ("failed_before" if failing <= failing_on_the_base(context) else "failed"), checks


def failing_on_the_base(context: StepContext) -> set[str]:
    baselines = context.run.state.finished(Stage.BASELINE)
    return {c.command for step in baselines for c in checks_of(context.run, step) if not c.passed}
