"""What earlier steps gave as their output, in words for a coding agent."""

from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel, Field

from pleach.agents.prompt_text import clip
from pleach.agents.tool import Tool, ToolError
from pleach.engine.events import StepId
from pleach.engine.steps import Step
from pleach.graph.references import as_text
from pleach.steps.context import StepContext

_LONGEST_IN_A_BRIEF = 8_000
_LONGEST_PART = 50_000
_IN_WORDS = ("text", "stdout", "stderr", "detail")


class ReadReport(BaseModel):
    node: str
    start: int = Field(default=0, ge=0, description="The first character to give.")


def reports(context: StepContext, steps: Iterable[StepId]) -> str:
    """The steps' reports. A long one is cut, and `report_tools` lets the agent read it all."""
    told = []
    for step in map(context.run.state.steps.__getitem__, steps):
        text = _text_of(context, step)
        if len(text) > _LONGEST_IN_A_BRIEF:
            whole = f"[`read_report` gives all {len(text):,} characters.]"
            text = f"{clip(text, _LONGEST_IN_A_BRIEF)}\n{whole}"
        title = f"{step.node} (failed)" if step.failed else step.node
        files = context.run.state.changes_by([step]) and context.run.output(step).get("files")
        changed = f"\nChanged: {clip(', '.join(map(str, files)), 1000)}" if files else ""
        told.append(f"## {title}\n{text}{changed}")
    return "\n\n".join(told)


def report_tools(context: StepContext, steps: Iterable[StepId]) -> list[Tool[Any]]:
    """`read_report`, if any of these steps said too much for a brief."""
    found = map(context.run.state.steps.__getitem__, steps)
    texts = {step.node: _text_of(context, step) for step in found}

    async def read(call: ReadReport) -> str:
        if call.node not in texts:
            raise ToolError(f"There is no such report. Use one of: {', '.join(texts)}.")
        text, end = texts[call.node], call.start + _LONGEST_PART
        return text[call.start : end] + (f"\n[Go on with start={end}.]" if text[end:] else "")

    tool = Tool("read_report", "Read a node's whole report.", ReadReport, read)
    return [tool] if any(len(text) > _LONGEST_IN_A_BRIEF for text in texts.values()) else []


def _text_of(context: StepContext, step: Step) -> str:
    output = context.run.output(step)
    text = "\n".join(as_text(output[key]) for key in _IN_WORDS if output.get(key))
    if not text and not step.failed and not output.keys() & {"files", "returncode"}:
        text = as_text(output)
    return text.strip()
