"""A `critic` node: a model or a function judges an artifact, and sees nothing else."""

from functools import partial
from typing import Any

from pleach.agents.prompt_text import prompt, sections
from pleach.errors import PleachError
from pleach.graph.references import as_text, fill
from pleach.graph.schema import output_schema
from pleach.graph.schema.nodes import CriticNode
from pleach.nodes.support import handlers
from pleach.steps.context import Result, StepContext

_DEFAULT_MIN_SCORE = 0.7
_JUDGEMENT = {
    "type": "object",
    "properties": {
        "reasons": {"type": ["array", "string"], "items": {"type": "string"}},
        "score": {"type": "number", "minimum": 0, "maximum": 1},
        "verdict": {"enum": ["pass", "fail"]},
    },
    "anyOf": [{"required": ["score"]}, {"required": ["verdict"]}],
}
_read_judgement = partial(output_schema.read, written=_JUDGEMENT)


async def run(context: StepContext, node: CriticNode) -> Result:
    artifact, criteria = fill([node.artifact, node.criteria], context.scope)
    judge = _by_function if node.handler else _by_model
    output = _decided(await judge(context, node, artifact, criteria), node.min_score)
    if not node.feedback_channel or output["verdict"] == "pass":
        return Result(output)
    key = context.graph.keys[node.feedback_channel]
    is_list = key.reducer == "extend" or (key.type == "list" and key.reducer != "append")
    feedback = output["reasons"] if is_list else "\n".join(output["reasons"])
    return Result(
        output, patches=[{node.feedback_channel: output if key.type == "dict" else feedback}]
    )


async def _by_model(
    context: StepContext, node: CriticNode, artifact: Any, criteria: Any
) -> dict[str, Any]:
    from pleach.nodes.agentic.model_calls import ask_until_valid, fresh_agent  # Slow to import.

    listed = "\n".join(f"- {each}" for each in criteria) if isinstance(criteria, list) else criteria
    opening = sections(("Artifact", as_text(artifact) or "(empty)"), ("Criteria", as_text(listed)))
    system = f"{prompt(__file__, 'critic')}\n\n{output_schema.instruction(_JUDGEMENT)}"
    async with fresh_agent(context, system, opening) as agent:
        return await ask_until_valid(context, agent, _read_judgement)


async def _by_function(
    context: StepContext, node: CriticNode, artifact: Any, criteria: Any
) -> dict[str, Any]:
    function = await handlers.load(context, str(node.handler))
    more = {"criteria": criteria} if handlers.takes(function, "criteria") else {}
    match said := await handlers.call(context, function, artifact, **more):
        case bool():
            said = {"verdict": "pass" if said else "fail"}
        case int() | float():
            said = {"score": said}
    try:
        return _read_judgement(as_text(said))
    except ValueError as error:
        hint = "return a boolean, a score from 0 to 1, or a mapping with `verdict` or `score`"
        raise PleachError(f"`{node.handler}` gave no judgement", hint, detail=str(error)) from None


def _decided(said: dict[str, Any], min_score: float | None) -> dict[str, Any]:
    """Given a `min_score`, the score alone decides."""
    score = said.get("score", float(said.get("verdict") == "pass"))
    verdict = said.get("verdict")
    if min_score is not None or verdict is None:
        least = _DEFAULT_MIN_SCORE if min_score is None else min_score
        verdict = "pass" if score >= least else "fail"
    reasons = said.get("reasons", [])
    return {
        "verdict": verdict,
        "score": score,
        "reasons": [reasons] if isinstance(reasons, str) else reasons,
    }
