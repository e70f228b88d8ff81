"""Puts a model to work for a step, and holds its answer to a schema."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from itertools import islice
from typing import Any, TypeVar

from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart

from pleach.agents.base import TRY_AGAIN, BaseAgent
from pleach.agents.conversation import Conversation
from pleach.agents.loop import Agent
from pleach.agents.outside.agent import OutsideAgent
from pleach.agents.prompt_text import clip, sections
from pleach.agents.tool import Tool
from pleach.errors import PleachError
from pleach.graph.escaping import encodable
from pleach.graph.references import as_text, fill_text
from pleach.models.message_parts import text_of
from pleach.models.model import ATTEMPTS, Model
from pleach.models.replies import CachedModel
from pleach.nodes.agentic.briefing import memories
from pleach.nodes.agentic.outside_agents import assignment_of, empty_workspace, post_for
from pleach.settings.schema import Role
from pleach.steps.context import StepContext

_LONGEST_FAULT = 20_000

T = TypeVar("T")


@asynccontextmanager
async def model_for(
    context: StepContext, role: Role, name: str | None, temperature: float | None = None
) -> AsyncIterator[Model]:
    config, node = context.active.config, context.node
    choice = await asyncio.to_thread(config.catalog.choose, role, name)
    choice = replace(choice, client=context.active.program.models.get(choice.name))
    if temperature is not None:
        choice = replace(choice, role=choice.role.model_copy(update={"temperature": temperature}))
    # A node's own `retry` takes the place of the usual patience, and does not multiply it.
    attempts = 1 if node and node.retry else 3 if node and node.fallbacks else ATTEMPTS
    if config.settings.cache_replies:
        model: Model = CachedModel(choice, attempts, context.run.store.cache, config.redact)
    else:
        model = Model(choice, attempts)
    async with model:
        yield model


@asynccontextmanager
async def fresh_agent(
    context: StepContext,
    system: str,
    opening: str,
    tools: Sequence[Tool[Any]] = (),
    temperature: float | None = None,
    max_rounds: int | None = None,
    max_tokens: int | None = None,
) -> AsyncIterator[BaseAgent]:
    """It knows nothing of the node's earlier steps."""
    conversation = Conversation(context.transcript, context.step.id, fresh=True)
    system, opening = encodable(system), encodable(opening)
    chosen = assignment_of(context, "node")
    async with AsyncExitStack() as stack:
        agent: BaseAgent
        if chosen.is_outside:
            workspace = await stack.enter_async_context(empty_workspace(context))
            post = post_for(context, chosen, "node", workspace)
            agent = OutsideAgent(post, conversation, system, tools, context, max_rounds)
        else:
            model = await stack.enter_async_context(
                model_for(context, "node", chosen.model, temperature)
            )
            agent = Agent(model, conversation, system, tools, context, max_rounds, max_tokens)
        recalled = memories(context)
        if history := _history(context):
            # Memories differ from turn to turn, so they follow what can be a cached prefix.
            _open_with(conversation, [*history, "\n\n".join(filter(None, [recalled, opening]))])
        agent.brief([recalled], opening)
        if context.fault is not None and agent.messages[-1].kind == "response":
            said = context.redact(clip(context.fault, _LONGEST_FAULT))
            agent.tell(f"That answer could not be used. Answer again.\n\n{said}".strip())
        yield agent


def _history(context: StepContext) -> list[str]:
    """A session's earlier turns, for those who take part in it: no critic, and no subagent."""
    place = context.place
    if not place or place.node.type not in ("agent", "router"):
        return []
    while place := place.outer:
        if place.node.type == "agent":
            return []
    # Providers refuse a history that has an empty message in it.
    said = (text for each in context.request.history for text in (each.asked, each.answered))
    return [text.strip() or "(nothing)" for text in said]


def _open_with(conversation: Conversation, texts: list[str]) -> None:
    """The user's and the agent's, in turn. A crash may have left only the first few."""
    saved = [text_of(message.parts[0]) for message in conversation.messages]
    if saved != texts[: len(saved)]:
        return
    for index, text in islice(enumerate(texts), len(saved), None):
        is_reply = index % 2
        conversation.add(
            ModelResponse([TextPart(text)]) if is_reply else ModelRequest.user_text_prompt(text)
        )


async def ask_until_valid(context: StepContext, agent: BaseAgent, read: Callable[[str], T]) -> T:
    """`read` raises `ValueError` with what is wrong, which goes back to the model."""
    assert context.node is not None
    reasks = context.node.validation.reasks
    for _ in range(1 + reasks):
        try:
            return read(await agent.work())
        except ValueError as error:
            fault = str(error)
        agent.tell(f"That answer is not valid: {fault}\nAnswer again, with the JSON alone.")
    cause = f"the model's answer is still not valid after {reasks} re-asks"
    raise PleachError(cause, TRY_AGAIN, detail=fault, kinds={"validation"})


def with_input(context: StepContext, prompt: str) -> str:
    """The prompt, after whatever of the step's input it does not itself refer to."""
    given = context.input
    named = {read.partition(".")[0] for read in given["reads"]}
    items = context.place.items.keys() if context.place else set()
    unread = [
        ("Input", None if "input" in named else given["text"]),
        ("Item", None if named & items else as_text(given.get("item"))),
        *(
            (f"From {name}", _words(output))
            for name, output in given.get("parents", {}).items()
            if name not in named
        ),
    ]
    background, own = sections(*unread), fill_text(prompt, context.scope)
    return f"{background}\n\n{sections(('Your task', own))}" if background else own


def _words(output: dict[str, Any]) -> str:
    said = {key: value for key, value in output.items() if value not in (None, "", [])}
    if "stdout" in said and said.get("returncode") == 0 and "stderr" not in said:
        return str(said["stdout"])
    if "json" in said:  # An HTTP reply has its body twice.
        said.pop("text", None)
    return as_text(said["text"] if said.keys() == {"text"} else said or None)
