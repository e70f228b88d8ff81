"""An agent's children: asks the scheduler for them, and tells the agent what they gave."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import count
from typing import Any

import msgspec
from msgspec.structs import replace

from pleach.agents.prompt_text import clip
from pleach.agents.tool import Anything, Tool, ToolError
from pleach.engine.events import StepExpanded
from pleach.graph.compiler.compile import compile_graph
from pleach.graph.compiler.traits import traits_of
from pleach.graph.diagnostics import InvalidGraph, Source
from pleach.graph.references import as_text
from pleach.graph.schema import output_schema
from pleach.graph.schema.abilities import MAX_CHILDREN
from pleach.graph.schema.nodes import AgentNode
from pleach.graph.schema.workflow import AnyNode, SubworkflowNode
from pleach.graph.topology import Topology
from pleach.steps.children import GIVEN, Child, LoggedChildren, node_of
from pleach.steps.context import StepContext

_TASK = {"type": "string", "description": "All that it must know. It cannot see your conversation."}


class Delegation:
    """The children that one agent has asked for, and the tools with which it asks."""

    def __init__(self, context: StepContext, node: AgentNode, system: str) -> None:
        self._context, self._node, self._system = context, node, system
        expansion, blobs = context.step.expansion, context.run.blobs
        logged = (
            blobs.get_as(expansion.detail, LoggedChildren)
            if expansion
            else LoggedChildren([], system, 0, 0)
        )
        self._logged, self.rounds = logged.children, logged.rounds
        self._asked: list[list[Child]] = []
        """By each call that now waits, in order."""
        self.draft: dict[str, Child] = {}

    @property
    def children(self) -> dict[str, Child]:
        asked = (child for children in self._asked for child in children)
        return {child.id: child for child in (*self._logged, *asked)} | self.draft

    def tools(self) -> Iterator[Tool[Any]]:
        for each in self._node.subagents:
            own = each.description if isinstance(each, AgentNode) else None
            if isinstance(each, SubworkflowNode):
                own = each.graph.description or each.graph.goal
            said = f"Gives a task to `{each.id}`, and returns its answer. {clip(own or '', 1000)}"
            schema = _parameters(each)
            call = partial(self._call, each, schema)
            yield Tool(each.id, said.strip(), Anything, call, schema=schema, outcome=self.outcome)

    async def _call(self, subagent: AnyNode, schema: dict[str, Any], given: Anything) -> str:
        arguments = dict(given)
        check_arguments(arguments, schema)
        names = (f"{subagent.id[:56]}-{number}" for number in count(1))
        id = next(name for name in names if name not in self.children)
        keys = _inputs(subagent).get("properties", ())
        own = {key: value for key, value in arguments.items() if key in keys}
        self.check(child := Child(id, "subagent", arguments["task"], subagent.id, arguments=own))
        self._asked.append([child])
        return ""

    def check(self, child: Child, *, changed: bool = False) -> None:
        """Raises `ToolError` unless the graph compiles with this child in it."""
        known = self.children
        others = [each for each in known.values() if not changed or each.id != child.id]
        if len(others) >= MAX_CHILDREN:
            raise ToolError(f"You have used all {MAX_CHILDREN} nodes. Finish with what you have.")
        if child.id == GIVEN:
            raise ToolError(f"The id `{GIVEN}` is reserved. Choose another.")
        try:
            self._topology([*others, child])
        except InvalidGraph as invalid:
            said = (f"{each.message} [{each.code}]; {each.hint}" for each in invalid.diagnostics)
            raise ToolError("\n".join(said)) from None

    def ask_for_draft(self) -> None:
        self._asked.append([*self.draft.values()])
        self.draft = {}

    def expansion(self, calls: Sequence[str]) -> StepExpanded:
        context, step = self._context, self._context.step
        asked = zip(calls, self._asked, strict=True)
        children = [*self._logged, *(replace(c, call=call) for call, each in asked for c in each)]
        said = sum(each["step"] == step.id for each in context.transcript.read())
        logged = LoggedChildren(children, context.redact(self._system), said, self.rounds + 1)
        plain = msgspec.to_builtins(logged)
        for child in plain["children"]:
            for key in child.keys() & {"text", "arguments"}:
                child[key] = context.redact.throughout(child[key])
        detail = context.run.store.blobs.put(plain)
        return StepExpanded(step.node, step.id, self._topology(children), detail)

    def outcome(self, call: str) -> str | None:
        match [child for child in self._logged if child.call == call]:
            case []:
                return None
            case [Child(kind="subagent") as only]:
                return self._said_by(only)
            case several:
                return "\n\n".join(f"## {c.id}\n{self._said_by(c)}" for c in several)

    def _said_by(self, child: Child) -> str:
        run = self._context.run
        node = run.state.nodes[f"{self._context.step.id}.{child.id}"]
        if node.status == "skipped":
            return "Not run, because a node that it needs has failed."
        output = run.output(node.steps[-1])
        if node.problem:
            last_words = output.get("detail", "").strip().rpartition("\n")[2]
            return f"Error: {node.problem.cause}. {last_words}".strip()
        said = (output[key] for key in ("result", "text", "state") if output.get(key) is not None)
        return as_text(next(said, "" if "result" in output else output))

    def _topology(self, children: list[Child]) -> Topology:
        """Only ids and edges are new: the rest was compiled with the parent."""
        shapes = [{"id": c.id, "type": "wait", "seconds": 0, "needs": [*c.needs]} for c in children]
        topology = compile_graph(Source({"nodes": shapes})).topology
        vertices = (
            # The agent is told of a failure and goes on, so resuming it must not try that again.
            replace(vertex, tolerated=True, **traits_of(node_of(child, self._node)))
            for vertex, child in zip(topology.nodes, children, strict=True)
        )
        return Topology(tuple(vertices), topology.links)


def check_arguments(arguments: dict[str, Any], schema: dict[str, Any]) -> None:
    if faults := output_schema.faults_in(arguments, schema):
        raise ToolError(f"Bad arguments. {faults}")


def _inputs(subagent: AnyNode) -> dict[str, Any]:
    written = subagent.input_schema if isinstance(subagent, SubworkflowNode) else None
    return output_schema.as_json_schema(written or {})


def _parameters(subagent: AnyNode) -> dict[str, Any]:
    own = _inputs(subagent)
    return own | {
        "properties": {**own.get("properties", {}), "task": _TASK},
        "required": [*dict.fromkeys(["task", *own.get("required", ())])],
        "additionalProperties": False,
    }
