"""Runs one step, and logs how it ended."""

import sqlite3
import traceback
from collections import ChainMap
from collections.abc import Awaitable, Callable
from pkgutil import resolve_name
from typing import Any

from pygit2 import GitError

from pleach.engine import events as e
from pleach.engine.staleness import after_following_up
from pleach.engine.steps import Stage, stage_of
from pleach.errors import BudgetReached, NeedsPerson, PleachError
from pleach.graph import conditions, state
from pleach.graph.nodes import ShellNode, TaskNode
from pleach.graph.references import Scope, fill
from pleach.graph.schema import Route
from pleach.graph.topology import ABORT, END
from pleach.nodes.checks import require_checks
from pleach.nodes.context import Paused, Result, StepContext
from pleach.runtime import caching
from pleach.runtime.attempts import persevere
from pleach.runtime.guards import guarded
from pleach.runtime.resources import holding
from pleach.store.trouble import storage_trouble
from pleach_sandbox import SandboxError

# By name, since those with an agent take seconds to import and a run may need none of them.
_STAGES = {
    Stage.PARTITION: "pleach.planning.partitioner:run",
    Stage.PLAN: "pleach.planning.planner:run",
    Stage.REVIEW: "pleach.planning.review:run",
    Stage.BASELINE: "pleach.runtime.checking:baseline",
    Stage.CHECK: "pleach.runtime.checking:run",
    Stage.JOIN: "pleach.runtime.joining:run",
    Stage.REPAIR: "pleach.runtime.repair:run",
    Stage.PUBLISH: "pleach.runtime.publishing:run",
}


async def execute(context: StepContext) -> None:
    step, run = context.step, context.run
    try:
        key = caching.key_for(context)
        result = caching.recall(context, key) or await _work(context)
        ending: e.AnyEvent = result.expanded or _finished(context, result)
        caching.remember(context, key, result)
    except Paused:
        ending = e.StepYielded(step.node, step.id)
    except BudgetReached as reached:
        ending = e.StepSuspended(step.node, step.id, "paused", *_described(context, reached))
    except NeedsPerson as question:
        ending = e.StepSuspended(step.node, step.id, "waiting", *_described(context, question))
    except Exception as error:
        ending = _failed(context, _explained(error))
    if isinstance(ending, e.StepFinished) and ending.snapshot:
        context.project.objects.label(run.id, step.id, ending.snapshot.commit)
    run.append(ending)
    unheard = len(run.state.messages[step.node]) > context.heard
    if unheard and isinstance(ending, e.StepFinished) and isinstance(context.node, TaskNode):
        # The message came while the step was being checked, too late for its agent.
        follow_up = after_following_up(run.state, step.node)
        if follow_up.node:  # In a loop, it is heard on the next pass instead.
            run.append(follow_up)
    if step.done:
        await context.clean_up()


async def _work(context: StepContext) -> Result:
    node = context.node
    if node is None:
        async with guarded(context):
            name = _STAGES[Stage(str(stage_of(context.step.node)))]
            stage: Callable[[StepContext], Awaitable[Result]] = resolve_name(name)
            return await stage(context)

    async def attempt() -> Result:
        result: Result = await resolve_name(f"pleach.nodes.{node.type}:run")(context, node)
        if not node.has_workspace and not result.expanded:
            await require_checks(context, node.check_command)
        return result

    async with holding(context, node.resources), guarded(context):
        return await persevere(context, node, attempt)


def _finished(context: StepContext, result: Result) -> e.StepFinished:
    step, node, blobs = context.step, context.node, context.run.store.blobs
    output, patches, not_taken = result.output, list(result.patches), set[str]()
    if step.node != Stage.PUBLISH:  # Undo goes by the paths in that one.
        output, patches = context.redact.throughout([output, patches])
    if node:
        after = _scope_after(context, output)
        patches += [fill(node.updates, after)] if node.updates else []
        if patches:
            after["state"] = state.patched(context.graph.keys, after["state"], patches)
        chosen = node.chosen(output)
        routes = _routes(context)
        taken = [route for route in routes if route.on == "choice" and route.target == chosen]
        taken += (r for r in _holding(routes, "success", after) if not (r.yields and chosen))
        not_taken = _targets(context, routes) - _targets(context, taken)
    return e.StepFinished(
        node=step.node,
        step=step.id,
        output=blobs.put(output),
        patch=blobs.put(patches) if patches else None,
        snapshot=result.snapshot,
        outcome=result.outcome,
        proposal=result.proposal,
        not_taken=tuple(sorted(not_taken)),
        cached=result.cached,
    )


def _failed(context: StepContext, error: PleachError) -> e.StepFailed:
    try:
        taken = _holding(_routes(context), "error", _scope_after(context, {}))
    except PleachError as undecided:
        error, taken = undecided, []
    handlers = tuple(sorted(_targets(context, taken)))
    # A command's failure is there for a person to read, but a request's effect is elsewhere.
    step, doubt = context.step, context.in_doubt and not isinstance(context.node, ShellNode)
    return e.StepFailed(step.node, step.id, *_described(context, error), handlers, doubt)


def _scope_after(context: StepContext, output: dict[str, Any]) -> ChainMap[str, Any]:
    own = {"self": output, context.step.node.removeprefix(context.frame.prefix): output}
    return ChainMap(own, context.scope)  # type: ignore[arg-type]


def _routes(context: StepContext) -> list[Route]:
    """An item of a map has none, and nor has a stage."""
    return context.graph.routes_from.get(context.step.node.removeprefix(context.frame.prefix), [])


def _holding(routes: list[Route], on: str, scope: Scope) -> list[Route]:
    return [r for r in routes if r.on == on and (r.when is None or conditions.holds(r.when, scope))]


def _targets(context: StepContext, routes: list[Route]) -> set[str]:
    prefix = context.frame.prefix
    return {r.target if r.target in (END, ABORT) else prefix + r.target for r in routes}


def _explained(error: Exception) -> PleachError:
    match error:
        case PleachError():
            return error
        case SandboxError():
            return PleachError(error.cause, error.hint)
        case OSError() | GitError() | sqlite3.Error():
            return storage_trouble(error)
    return PleachError(
        f"Pleach itself failed with {type(error).__name__}",
        "this is a bug; the run can be resumed, and `pleach show RUN --node NODE` has the details",
        detail="".join(traceback.format_exception(error)),
    )


def _described(context: StepContext, error: PleachError) -> tuple[e.Problem, e.BlobId]:
    said: dict[str, Any] = {"detail": error.detail}
    if isinstance(error, NeedsPerson) and error.question:
        said["question"] = error.question
    detail = context.run.store.blobs.put(context.redact.throughout(said))
    return context.fit_to_log(e.Problem(error.cause, error.hint)), detail
