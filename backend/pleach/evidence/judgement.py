"""What comes of examining a result, as a step keeps it."""

from dataclasses import dataclass, replace
from typing import Any

from msgspec import to_builtins

from pleach.engine.events import Outcome, Snapshot
from pleach.evidence.commands import Commands
from pleach.evidence.declared_tests import declared_in
from pleach.evidence.judge import Judge
from pleach.evidence.verdict import outcome_of, verdict_on
from pleach.steps.checks import log_check
from pleach.steps.context import StepContext
from pleach.store.output_shapes import Check
from pleach.store.verdict import Verdict
from pleach.workspace.git.objects import Entry


@dataclass(frozen=True)
class Judgement:
    """The outcome of a result's checks, with the verdict that explains it."""

    outcome: Outcome
    verdict: Verdict
    checks: list[Check]
    broken: list[str]
    """The commands that count against the result."""
    rewritten: dict[str, Entry | None]
    """The files that passed only as the checks left them."""
    ignored: bool
    """It was checked with ignored files of the run's, which a branch would lack."""
    left_out: list[str]
    """The ignored files and folders that it was checked without."""
    stale: list[str]
    """Those of the run's that its build makes differently, and so are not what passed."""

    @property
    def output(self) -> dict[str, Any]:
        names = ("checks", "verdict", "broken", "ignored", "left_out", "stale")
        return {name: to_builtins(getattr(self, name)) for name in names}


async def judge(
    context: StepContext,
    commands: Commands,
    result: Snapshot | None,
    since: Snapshot | None = None,
) -> Judgement:
    """With `since`, it asks only whether anything fails that does not fail there."""
    evidence = await Judge(context, commands, since).examine(result)
    verdict = verdict_on(evidence, declared_in(context.run), context.redact)
    checks = [replace(c.now.check, command=context.redact(c.command)) for c in evidence.tests]
    for check in checks:
        log_check(context, check)
    delivered = evidence.delivered
    return Judgement(
        outcome_of(evidence, verdict),
        verdict,
        checks,
        broken=[*map(context.redact, evidence.broken)],
        rewritten=evidence.rewritten,
        ignored=bool(delivered and delivered.ignored),
        left_out=[*delivered.left_out][:50] if delivered else [],
        stale=sorted({place for build in evidence.builds for place in build.now.remade}),
    )
