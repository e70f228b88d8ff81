"""Makes the event with which a step ends, from its result or its error."""

import sqlite3
import traceback
from collections import ChainMap
from typing import Any

from pygit2 import GitError

from pleach.engine import events as e
from pleach.engine.steps import Stage
from pleach.errors import NeedsPerson, PleachError
from pleach.graph import conditions, state
from pleach.graph.credentials import credentials_in
from pleach.graph.limits import require_shallow, too_deep
from pleach.graph.references import Scope, fill
from pleach.graph.schema.nodes import ApiNode, ConnectorNode, McpNode, ShellNode
from pleach.graph.schema.workflow import Route
from pleach.graph.topology import ABORT, END
from pleach.settings.redactor import Redactor
from pleach.steps.context import Result, StepContext
from pleach.store.storage_errors import storage_trouble
from pleach_sandbox import SandboxError


def finished(context: StepContext, result: Result) -> e.StepFinished:
    step, node, blobs = context.step, context.node, context.run.store.blobs
    output, patches, not_taken = result.output, list(result.patches), set[str]()
    require_shallow([output, *patches], "its output")
    if step.node != Stage.PUBLISH:  # Undo goes by the paths in that one.
        output, patches = context.redact.throughout([output, patches])
    reducers, values = context.active.outline.reducers, None
    if node:
        after = _scope_after(context, output)
        patches += [fill(node.updates, after)] if node.updates else []
        if patches:
            values = state.patched(context.graph.keys, after["state"], patches, reducers)
            after["state"] = values
        chosen = node.chosen(output)
        routes = _routes(context)
        taken = [route for route in routes if route.on == "choice" and route.target == chosen]
        taken += (r for r in _holding(routes, "success", after) if not (r.yields and chosen))
        not_taken = _targets(context, routes) - _targets(context, taken)
    elif reducers and step.node == Stage.CHECK:  # Where the last branches meet.
        values = context.active.outline.state_after(step.parents, context.frame)
    keys = context.graph.keys
    reduced = {name: values[name] for name in keys if keys[name].reduced_by} if values else None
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
        reused=result.reused,
        reduced=blobs.put(reduced) if reduced else None,
    )


def failed(context: StepContext, error: PleachError) -> e.StepFailed:
    in_doubt = context.in_doubt if error.in_doubt is None else error.in_doubt
    try:
        taken = _holding(_routes(context), "error", _scope_after(context, {}))
    except PleachError as undecided:
        error, taken = undecided, []
    handlers = tuple(sorted(_targets(context, taken)))
    # A command's failure is there for a person to read, but a request's effect is elsewhere.
    step, doubt = context.step, in_doubt and not isinstance(context.node, ShellNode)
    return e.StepFailed(step.node, step.id, *described(context, error), handlers, doubt)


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


def explained(error: Exception) -> PleachError:
    match error:
        case PleachError():
            return error
        case SandboxError():
            return PleachError(error.cause, error.hint)
        case RecursionError():
            return too_deep("a value that it was given")
        case OSError() | GitError() | sqlite3.Error():
            return storage_trouble(error)
    return PleachError(
        f"Pleach itself failed with {type(error).__name__}",
        "this is a bug; the run can be resumed, and `pleach show RUN --node NODE` has the details",
        detail="".join(traceback.format_exception(error)),
    )


def described(context: StepContext, error: PleachError) -> tuple[e.Problem, e.BlobId]:
    hide = _written_credentials(context)
    said: dict[str, Any] = {"detail": hide(error.detail)}
    if isinstance(error, NeedsPerson) and error.question:
        said["question"] = error.question
    detail = context.run.store.blobs.put(context.redact.throughout(said))
    return context.fit_to_log(e.Problem(hide(error.cause), hide(error.hint), error.code)), detail


def _written_credentials(context: StepContext) -> Redactor:
    """Masks credentials from the workflow's text in an error, where a server may have echoed one.

    Outputs keep them, since a password may be an ordinary word such as `postgres`.
    """
    holders = (*context.settings.mcp_servers.values(), *context.graph.mcp_servers.values())
    sender = (context.node,) if isinstance(context.node, ApiNode | ConnectorNode | McpNode) else ()
    return Redactor(credentials_in([each.model_dump(mode="json") for each in (*holders, *sender)]))
