"""Tries a node's work until it succeeds: again after a delay, and then with each fallback."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from dataclasses import replace

from pleach.engine.events import Outcome
from pleach.errors import BudgetReached, NeedsPerson, PleachError
from pleach.graph.references import fill
from pleach.graph.schema.nodes import TaskNode
from pleach.graph.schema.workflow import AnyNode, MapNode, SubworkflowNode
from pleach.nodes.connectors.chat import PARTLY_DONE
from pleach.steps.context import Result, StepContext
from pleach.steps.guards import within

LONGEST_RETRY_AFTER = 3600

Work = Callable[[], Awaitable[Result]]


async def with_fallbacks(context: StepContext, node: AnyNode, work: Work) -> Result:
    for fallback in node.fallbacks:
        told = len(context.messages())
        try:
            return replace(await _with_retries(context, node, work), fell_back=context.fell_back)
        except (NeedsPerson, BudgetReached):
            raise
        except PleachError as error:
            context.attempt_failed(error, fallback=fallback.model or "static")
        context.fell_back = True
        if fallback.static is not None:
            output = fill(fallback.static, context.scope)
            outcome: Outcome | None = None
            if isinstance(node, TaskNode) and node.feedback:
                outcome = "accepted" if output.get("accept") else "objected"
            # It also stands in for an answer to whatever the failed attempts were told.
            heard = max([told, *(entry.get("heard", 0) for entry in context.transcript.read())])
            return Result(output, outcome=outcome, heard=heard, fell_back=True)
        context.model = fallback.model
    result = await _with_retries(context, node, work)
    return replace(result, fell_back=True) if node.fallbacks else result


async def _with_retries(context: StepContext, node: AnyNode, work: Work) -> Result:
    if isinstance(node, MapNode | SubworkflowNode):  # Its children do the retrying.
        return await work()
    failures, retry = 0, node.retry
    while True:
        try:
            async with within(
                node.timeout, PleachError, "it timed out after", "raise its `timeout`"
            ):
                return await work()
        except (NeedsPerson, BudgetReached):
            raise
        except PleachError as error:
            context.hosts.raise_if_awaiting(error)  # It uses up no attempt.
            failures += 1
            covered = retry and not {"any", *error.kinds}.isdisjoint(retry.retry_on)
            asked = error.retry_after or 0
            if not (retry and covered) or failures >= retry.attempts or asked > LONGEST_RETRY_AFTER:
                raise
            delay = max(retry.delay(failures, random.random()), asked)
            context.attempt_failed(error, delay=delay)
            if PARTLY_DONE in error.kinds:
                context.intend()
        context.doing(f"trying again in {delay:.1f} s")
        await context.unless_paused(asyncio.sleep(delay))
