"""A `human` node: waits for a person's answer, until its `timeout` if it has one."""

import time

from pleach.engine.events import StepSuspended
from pleach.errors import NeedsPerson, PleachError
from pleach.graph.references import fill, fill_text
from pleach.graph.schema.nodes import HumanNode
from pleach.steps.context import Result, StepContext


async def run(context: StepContext, node: HumanNode) -> Result:
    if context.step.expired or _is_overdue_with_no_timer(context, node):
        cause = f"it had no answer within {node.timeout:g} s"
        raise PleachError(cause, "resuming the run asks again")
    if context.step.answer:
        return Result(context.run.blobs.get(context.step.answer))
    question = {
        "prompt": fill_text(node.prompt, context.scope),
        "choices": node.offered,
        "payload": fill(node.payload, context.scope),
    }
    hint = f"`pleach resume {context.run.id} --node {context.step.node} --answer TEXT`"
    raise NeedsPerson("it waits for an answer", hint, question=question, time_limit=node.timeout)


def _is_overdue_with_no_timer(context: StepContext, node: HumanNode) -> bool:
    """A stored question may have been logged without its time limit, which holds all the same."""
    run, step = context.run, context.step
    if not node.timeout or step.failed or time.time() - run.began[step.id] <= node.timeout:
        return False
    asked = [each for each in run.events(StepSuspended) if each.step == step.id]
    return bool(asked) and not any(each.time_limit for each in asked)
