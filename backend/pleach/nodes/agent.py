"""An `agent` node: a model answers a prompt, with the tools that it is given."""

from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_ai import messages as m

from pleach.agents.tool import Tool
from pleach.graph import output_schema
from pleach.graph.nodes import AgentNode
from pleach.graph.references import fill_text
from pleach.models.model import text_of
from pleach.nodes.asking import ask_until_valid, fresh_agent, with_input
from pleach.nodes.context import Result, StepContext
from pleach.nodes.tools import extra_tools


class Handoff(BaseModel):
    reason: str = ""


async def run(context: StepContext, node: AgentNode) -> Result:
    handed: dict[str, str] = {}

    async def hand_off(target: str, call: Handoff) -> str:
        handed.setdefault(target, call.reason)
        return "Handed off."

    def read(text: str) -> dict[str, Any]:
        plain = handed or not node.output_schema
        return {"text": text} | (
            {} if plain else output_schema.read(text, node.output_schema or {})
        )

    schema = output_schema.instruction(node.output_schema) if node.output_schema else ""
    system = "\n\n".join(filter(None, [fill_text(node.system or "", context.scope), schema]))
    exits = [
        Tool(
            f"handoff_to_{to}", _offer(context, to), Handoff, partial(hand_off, to), concludes=True
        )
        for to in node.handoffs
    ]
    async with (
        extra_tools(context, node.tools) as tools,
        fresh_agent(
            context,
            system,
            with_input(context, node.prompt),
            [*tools, *exits],
            node.temperature,
            max_rounds=node.max_tool_rounds,
            max_tokens=node.max_tokens,
        ) as agent,
    ):
        output = await ask_until_valid(context, agent, read)
    if not handed:
        return Result(output)
    target, reason = next(iter(handed.items()))
    note = {"from": node.id, "reason": reason, "messages": _plainly(agent.messages)}
    # In the output too, so that it is part of the receiver's input.
    output = {"text": output["text"] or reason, "handoff": target, **note}
    return Result(output, patches=[{node.handoff_channel: note}])


def _offer(context: StepContext, target: str) -> str:
    receiver = context.graph.node.get(target)
    job = f", whose job is: {receiver.summary[:300]}" if receiver else ""
    return f"End your work, and pass the conversation to `{target}`{job}"


def _plainly(messages: list[m.ModelMessage]) -> list[dict[str, str]]:
    roles = {"user-prompt": "user", "tool-return": "tool"}
    parts = (part for message in messages for part in message.parts)
    return [
        {"role": roles.get(part.part_kind, "assistant"), "content": text}
        for part in parts
        if (text := text_of(part)) and not getattr(part, "tool_name", "").startswith("handoff_to_")
    ]
