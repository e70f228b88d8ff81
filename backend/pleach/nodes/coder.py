"""Puts the built-in agent to work for a step, and holds it to its checks."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from pleach.agents.conversation import Conversation
from pleach.agents.loop import TRY_AGAIN, Agent
from pleach.agents.tool import Tool
from pleach.agents.tools import coding_tools
from pleach.agents.wording import prompt
from pleach.errors import PleachError
from pleach.graph.nodes import ToolEntry
from pleach.nodes.asking import model_for
from pleach.nodes.checks import grant_hint
from pleach.nodes.context import StepContext
from pleach.nodes.tools import extra_tools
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
    entries: Sequence[ToolEntry] | None = (),
) -> AsyncIterator[Agent]:
    """With None for `entries`, it gets the tools of every MCP server."""
    conversation = Conversation(context.transcript, context.step.id)
    went_stale = context.earlier_step and context.earlier_step.stale
    if went_stale and conversation.messages and not conversation.step_has_begun:
        conversation.start_over()
    own = [*coding_tools(workspace), *tools]
    servers = context.settings.mcp_servers | context.graph.mcp_servers
    entries = [ToolEntry(mcp=name) for name in servers] if entries is None else entries
    async with (
        model_for(context, role) as model,
        extra_tools(context, entries, servers, taken=[tool.name for tool in own]) as more,
    ):
        yield Agent(
            model, conversation, system or prompt(__file__, "coder"), [*own, *more], context
        )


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
