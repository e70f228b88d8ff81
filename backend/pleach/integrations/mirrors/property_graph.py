"""Turns a run into the nodes and edges of a property graph."""

import json
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Literal

from pleach.engine.events import BlobId, ToolCalled, Usage
from pleach.engine.expansion import parent_step
from pleach.engine.steps import NodeState, Stage, stage_of
from pleach.graph.escaping import encodable
from pleach.graph.schema.workflow import AnyNode, MapNode, SubworkflowNode
from pleach.reports.conversations import conversation
from pleach.steps.outline import Outline
from pleach.store.run import Run, iso_time

Label = Literal["GOAL", "TASK", "ACTION", "SYNTHESIS", "MESSAGE"]
Key = tuple[Label, str]
Properties = dict[str, Any]

_STAGES_OF_A_MODEL = (Stage.PARTITION, Stage.PLAN, Stage.REPAIR, Stage.REVIEW)
_LONGEST = 20_000
"""The most characters of any one text. The mirror's entries hold all of it."""


@dataclass
class Drawing:
    """The nodes and edges, with their properties, that stand for a run in a graph database."""

    nodes: dict[Key, Properties] = field(default_factory=dict)
    edges: set[tuple[Key, Literal["REQUIRES", "PART_OF", "PRODUCES"], Key]] = field(
        default_factory=set
    )

    def add(self, key: Key, properties: Properties, part_of: Key | None = None) -> None:
        self.nodes[key] = {name: _fit(v) for name, v in properties.items() if v is not None}
        if part_of:
            self.edges.add((key, "PART_OF", part_of))


class Drawer:
    """Draws one run again and again as it grows, and reads only what is new."""

    def __init__(self, run: Run, messages: bool) -> None:
        self._run = run
        self._messages = messages
        self._result = cache(self._read_result)
        self._said: dict[str, tuple[int, dict[str, Properties]]] = {}

    def drawing(self) -> Drawing:
        run, state, drawing = self._run, self._run.state, Drawing()
        goal: Key = ("GOAL", run.id)
        started = iso_time(run.records[0].time)
        about: Properties = {"text": run.request.title, "status": state.status, "started": started}
        drawing.add(goal, about | _spent(state.usage))

        outline = Outline(run)
        defined = {id: outline.node(id) for id in (*state.topology.vertex, *state.nodes)}
        keys: dict[str, Key] = {
            id: (_label(id, node), id)
            for id, node in defined.items()
            if stage_of(id) or id in state.topology.vertex
        }
        for id, key in keys.items():
            self._add_node(drawing, key, state.node(id), defined[id])
            drawing.edges.add((key, "PART_OF", goal))
            if (step := state.steps.get(parent_step(id) or "")) and step.node in keys:
                drawing.edges.add((key, "PART_OF", keys[step.node]))
            for link in state.topology.links_into.get(id, ()):
                if not link.back and link.source in keys:
                    drawing.edges.add((key, "REQUIRES", keys[link.source]))
        for record in run.records:
            if isinstance(call := record.event, ToolCalled) and call.node in keys:
                about = {"type": "tool", "text": call.tool, "step": call.step, "seq": record.seq}
                drawing.add(("ACTION", f"{call.step}#{record.seq}"), about, keys[call.node])
        return drawing

    def _add_node(
        self, drawing: Drawing, key: Key, node: NodeState, definition: AnyNode | None
    ) -> None:
        about = {
            "type": definition.type if definition else (stage_of(node.id) or "").lstrip("@"),
            "text": definition.summary if definition else None,
            "status": node.status,
            "error": node.problem.cause if node.problem else None,
        }
        drawing.add(key, about | _spent(node.usage))
        for step in (step for step in node.steps if step.done):
            result: Key = ("SYNTHESIS", step.id)
            verdict = {"outcome": step.outcome, "failed": step.failed, "stale": step.stale}
            drawing.add(result, verdict | self._result(step.output))
            drawing.edges.add((key, "PRODUCES", result))
        for id, message in self._messages_of(node.id).items() if self._messages else ():
            drawing.add(("MESSAGE", id), message, key)

    def _read_result(self, blob: BlobId | None) -> Properties:
        output = self._run.store.blobs.get(blob) if blob else {}
        text = output.get("text", output.get("stdout"))
        return {
            "text": _fit(text) if isinstance(text, str) else None,
            "output": _fit(json.dumps(output, ensure_ascii=False)),
        }

    def _messages_of(self, node: str) -> dict[str, Properties]:
        file = self._run.transcripts / f"{node}.jsonl"
        size = file.stat().st_size if file.exists() else 0
        if size != self._said.setdefault(node, (0, {}))[0]:
            counts, messages = Counter[str](), {}
            for turn in conversation(self._run, node):
                counts[turn.step] += 1
                place = {"step": turn.step, "number": counts[turn.step]}
                said = {"kind": turn.kind, "text": _fit(turn.text), "tool": turn.tool}
                messages[f"{turn.step}#{counts[turn.step]}"] = place | said
            self._said[node] = size, messages
        return self._said[node][1]


def _label(id: str, node: AnyNode | None) -> Label:
    if node is None:
        return "TASK" if stage_of(id) in _STAGES_OF_A_MODEL else "ACTION"
    return "TASK" if node.calls_a_model or isinstance(node, MapNode | SubworkflowNode) else "ACTION"


def _spent(usage: Usage) -> Properties:
    return {"tokens": usage.tokens, "cost_usd": usage.cost_usd}


def _fit(value: Any) -> Any:
    """A query is a C string in UTF-8, so it can hold neither a NUL nor a lone surrogate."""
    if not isinstance(value, str):
        return value
    return encodable(value[:_LONGEST].replace("\0", "\ufffd"))
