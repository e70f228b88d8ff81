"""Runs check commands. The runtime decides whether work is done, never the agent that did it."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from msgspec import convert

from pleach.engine.events import StepId
from pleach.engine.steps import Stage, Step
from pleach.errors import PleachError
from pleach.steps.context import StepContext
from pleach.store.output_shapes import Check
from pleach.store.run import Run
from pleach.workspace.backends.interface import Workspace
from pleach.workspace.snapshots import large_folders
from pleach_sandbox.grants import advice, missing_grants

_KEPT_BYTES = 12_000


async def run_checks(
    context: StepContext, workspace: Workspace, commands: Sequence[str]
) -> list[Check]:
    if not commands:
        return []
    checks, seconds = [], context.settings.limits.check_time
    async with workspace.trial() as sandbox:
        for command in commands:
            context.doing(activity := f"checking: {command}")
            # In a node's conversation, it would pass for the agent's words.
            watch = (
                partial(context.printing, activity) if context.step.node == Stage.CHECK else None
            )
            start = time.monotonic()
            check = partial(sandbox.run, command, timeout=seconds, keep=_KEPT_BYTES, watch=watch)
            done = await context.hosts.patiently(check)
            output = context.redact(done.stdout)
            if done.timed_out:
                output += f"\n[Stopped after {seconds:g} s, which is `limits.check_time`.]"
            checks.append(Check(command, done.returncode == 0, time.monotonic() - start, output))
            context.checked(checks[-1].passed, replace(checks[-1], command=context.redact(command)))
    return checks


def checks_of(run: Run, step: Step | None) -> list[Check]:
    """What a baseline or a final check found."""
    return convert(run.output(step).get("checks", []), list[Check]) if step else []


def failures(checks: Iterable[Check]) -> str:
    """The failed commands with their output; empty if all passed."""
    return "\n\n".join(f"$ {c.command}\n{c.output}".strip() for c in checks if not c.passed)


def graph_checks(context: StepContext) -> list[str]:
    request, given = context.request, context.settings.check or context.graph.check
    if not given:
        return [*request.detected_checks]
    if request.settings.get("check"):
        return [given]
    # The workflow's own, or else the project's, cannot replace the user's and is run beside it.
    projects = [each.wanted for each in context.active.config.overruled if each.key == "check"]
    own = [context.graph.check] if request.file and context.graph.check else projects
    return list(dict.fromkeys(filter(None, [given, *own])))


def node_checks(context: StepContext, steps: Iterable[StepId]) -> list[str]:
    """The checks that must still hold after `steps`: those of the nodes that led to them."""
    if not any(node.check_command for _, node in context.active.graph.walk()):
        return []  # Without reading the whole history.
    ran = (step.node for step in context.run.state.history(steps) if not step.failed)
    nodes = (node for node in map(context.active.outline.node, ran) if node and node.final)
    return list(dict.fromkeys(node.check_command for node in nodes if node.check_command))


async def require_checks(context: StepContext, command: str | None) -> None:
    """For a node that has no workspace of its own."""
    if not command:
        return
    async with context.workspace(disposable=True) as workspace:
        if faults := failures(await run_checks(context, workspace, [command])):
            hint = grant_hint(context, faults) or "mend the cause, then resume the run"
            raise PleachError("its check failed", hint, detail=faults)


def grant_hint(context: StepContext, output: str) -> str:
    """Empty unless a failed command seems to have been stopped by the sandbox."""
    config = context.active.config
    flags = [f"--allow-host {host}" for host in context.refused_hosts[:3]]
    flags += missing_grants(output, config.sandbox, config.env, config.project.root)
    grants = f"the sandbox may be in its way: try {' '.join(dict.fromkeys(flags))}" if flags else ""
    places = context.project.stack(context.source).in_place if context.source else {}
    return advice(output) or large_folders.advice(output, places) or grants
