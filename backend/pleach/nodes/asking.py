"""Puts a model to work for a step, and holds its answer to a schema."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, TypeVar

from pleach.agents.compaction import clip
from pleach.agents.conversation import Conversation
from pleach.agents.loop import TRY_AGAIN, Agent
from pleach.agents.tool import Tool
from pleach.agents.wording import sections
from pleach.errors import PleachError
from pleach.graph.references import as_text, fill_text
from pleach.models.model import ATTEMPTS, Model
from pleach.models.replies import CachedModel
from pleach.nodes.context import StepContext
from pleach.settings.schema import Role

_LONGEST_INPUT = 20_000

T = TypeVar("T")


@asynccontextmanager
async def model_for(
    context: StepContext, role: Role, temperature: float | None = None
) -> AsyncIterator[Model]:
    around, node = context.session.around, context.node
    choice = await asyncio.to_thread(around.catalog.choose, role, context.model)
    if temperature is not None:
        choice = replace(choice, role=choice.role.model_copy(update={"temperature": temperature}))
    # A node's own `retry` takes the place of the usual patience, and does not multiply it.
    attempts = 1 if node and node.retry else 3 if node and node.fallbacks else ATTEMPTS
    if around.settings.cache_replies:
        model: Model = CachedModel(choice, attempts, context.run.store.cache, around.redact)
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
    **limits: int | None,
) -> AsyncIterator[Agent]:
    """It knows nothing of the node's earlier steps."""
    conversation = Conversation(context.transcript, context.step.id, fresh=True)
    async with model_for(context, "node", temperature) as model:
        agent = Agent(model, conversation, system, tools, context, **limits)
        agent.brief([], opening)
        if context.fault is not None and agent.messages[-1].kind == "response":
            said = context.redact(clip(context.fault, _LONGEST_INPUT))
            agent.tell(f"That answer could not be used. Answer again.\n\n{said}".strip())
        yield agent


async def ask_until_valid(context: StepContext, agent: Agent, read: Callable[[str], T]) -> T:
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
    background = sections(*((title, text and clip(text, _LONGEST_INPUT)) for title, text in unread))
    own = fill_text(prompt, context.scope)
    return f"{background}\n\n{sections(('Your task', own))}" if background else own


def _words(output: dict[str, Any]) -> str:
    said = {key: value for key, value in output.items() if value not in (None, "", [])}
    if "stdout" in said and said.get("returncode") == 0 and "stderr" not in said:
        return str(said["stdout"])
    if "json" in said:  # An HTTP reply has its body twice.
        said.pop("text", None)
    return as_text(said["text"] if said.keys() == {"text"} else said or None)
