"""Runs one step, and logs how it ended."""

import asyncio
import math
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
from pleach.graph.references import Scope, fill
from pleach.graph.schema import TaskNode
from pleach.nodes.context import Paused, Result, StepContext
from pleach.runtime.resources import holding
from pleach.store.trouble import storage_trouble
from pleach_sandbox import SandboxError

# By name, since those with an agent take seconds to import and a run may need none of them.
_WORK = {
    "task": "pleach.nodes.task:run",
    "shell": "pleach.nodes.shell:run",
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
        ending: e.AnyEvent = _finished(context, await _work(context))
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
    node = context.graph.node.get(step.node)
    unheard = len(run.state.messages[step.node]) > context.heard
    if unheard and isinstance(ending, e.StepFinished) and isinstance(node, TaskNode):
        # The message came while the step was being checked, too late for its agent.
        follow_up = after_following_up(run.state, step.node)
        if follow_up.node:  # In a loop, it is heard on the next pass instead.
            run.append(follow_up)
    if step.done:
        await asyncio.to_thread(context.clean_up)


async def _work(context: StepContext) -> Result:
    node = context.graph.node.get(context.step.node)
    kind = node.type if node else str(stage_of(context.step.node))
    work: Callable[[StepContext], Awaitable[Result]] = resolve_name(_WORK[kind])
    own = node.timeout if node else None
    limit = min(own or math.inf, context.settings.limits.time)
    async with holding(context, node.resources if node else ()):
        try:
            async with asyncio.timeout(limit) as deadline:
                return await work(context)
        except TimeoutError:
            if not deadline.expired():
                raise
            hint = "raise its `timeout`" if limit == own else "raise `limits.time` in the settings"
            raise PleachError(f"it timed out after {limit:g} s", hint) from None


def _finished(context: StepContext, result: Result) -> e.StepFinished:
    step, graph, blobs = context.step, context.graph, context.run.store.blobs
    patch, not_taken = None, set()
    if node := graph.node.get(step.node):
        after = _scope_after(context, result.output)
        if node.updates:
            patch = fill(node.updates, after)
            after["state"] = state.patched(graph.state, after["state"], [patch])
        everywhere = {route.target for route in graph.routes_from[node.id]}
        not_taken = everywhere - set(_taken(context, "success", after))
    return e.StepFinished(
        node=step.node,
        step=step.id,
        output=blobs.put(result.output),
        patch=blobs.put(patch) if patch else None,
        snapshot=result.snapshot,
        outcome=result.outcome,
        proposal=result.proposal,
        not_taken=tuple(sorted(not_taken)),
    )


def _failed(context: StepContext, error: PleachError) -> e.StepFailed:
    try:
        handlers = _taken(context, "error", _scope_after(context, {}))
    except PleachError as undecided:
        error, handlers = undecided, ()
    return e.StepFailed(context.step.node, context.step.id, *_described(context, error), handlers)


def _scope_after(context: StepContext, output: dict[str, Any]) -> ChainMap[str, Any]:
    own = {"self": output, context.step.node: output}
    return ChainMap(own, context.scope)  # type: ignore[arg-type]


def _taken(context: StepContext, on: str, scope: Scope) -> tuple[str, ...]:
    routes = (r for r in context.graph.routes_from.get(context.step.node, ()) if r.on == on)
    return tuple(r.target for r in routes if r.when is None or conditions.holds(r.when, scope))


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
    detail = context.run.store.blobs.put({"detail": context.redact(error.detail)})
    return context.fit_to_log(e.Problem(error.cause, error.hint)), detail
