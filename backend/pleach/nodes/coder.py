"""Puts the built-in agent to work for a step, and holds it to its checks."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from pleach.agents.conversation import Conversation
from pleach.agents.loop import TRY_AGAIN, Agent
from pleach.agents.tool import Tool
from pleach.agents.tools import coding_tools
from pleach.agents.wording import prompt
from pleach.errors import PleachError
from pleach.models.model import Model
from pleach.nodes.checks import grant_hint
from pleach.nodes.context import StepContext
from pleach.settings.schema import Role
from pleach.workspace.interface import Workspace

MAX_CORRECTIONS = 3


@asynccontextmanager
async def agent_for(
    context: StepContext,
    workspace: Workspace,
    role: Role,
    *tools: Tool[Any],
    system: str | None = None,
    model: str | None = None,
) -> AsyncIterator[Agent]:
    model = None if context.request.model_outranks_nodes else model
    choice = await asyncio.to_thread(context.session.around.catalog.choose, role, model)
    conversation = Conversation(context.run.transcript(context.step.node), context.step.id)
    went_stale = context.earlier_step and context.earlier_step.stale
    if went_stale and conversation.messages and not conversation.step_has_begun:
        conversation.start_over()
    async with Model(choice) as client:
        offered: Sequence[Tool[Any]] = [*coding_tools(workspace), *tools]
        yield Agent(client, conversation, system or prompt(__file__, "coder"), offered, context)


async def work_until_sound(
    context: StepContext,
    agent: Agent,
    find_faults: Callable[[], Awaitable[str]],
    must_call: str | None = None,
) -> str:
    """The agent's last words, once `find_faults` has nothing to send back to it."""
    for _ in range(1 + MAX_CORRECTIONS):
        text = await agent.work(must_call)
        if not (faults := await find_faults()):
            return text
        agent.tell(f"Your work does not pass its check. Mend the cause, then finish.\n\n{faults}")
    raise PleachError(
        f"its check still fails after {MAX_CORRECTIONS} corrections",
        grant_hint(context, faults) or TRY_AGAIN,
        detail=faults,
    )
