"""A `router` node: a model chooses which node comes next."""

from typing import Any

from pleach.agents.prompt_text import prompt, sections
from pleach.graph.references import fill_text
from pleach.graph.schema import output_schema
from pleach.graph.schema.nodes import RouterNode
from pleach.nodes.agentic.model_calls import ask_until_valid, fresh_agent, with_input
from pleach.steps.context import Result, StepContext


async def run(context: StepContext, node: RouterNode) -> Result:
    schema = {
        "type": "object",
        "properties": {"reason": {"type": "string"}, "choice": {"enum": [*node.options]}},
        "required": ["choice"],
    }

    def read(text: str) -> dict[str, Any]:
        if (bare := text.strip("\"'`*. \n")) in node.options:
            return {"choice": bare, "reason": ""}
        answer = output_schema.read(text, schema)
        return {"choice": answer["choice"], "reason": answer.get("reason", "")}

    options = "\n".join(f"- {name}: {meaning}" for name, meaning in node.options.items())
    own = fill_text(node.system or "", context.scope) or prompt(__file__, "router")
    system = f"{own}\n\n{sections(('Options', options))}\n\n{output_schema.instruction(schema)}"
    async with fresh_agent(context, system, with_input(context, node.prompt)) as agent:
        return Result(await ask_until_valid(context, agent, read))
