"""An agent that is written in Python."""

import os
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self, overload

from pleach.graph.diagnostics import Code
from pleach.graph.state import Values
from pleach.library.answers import AnswerType, answer_in, no_inputs
from pleach.library.build import Build
from pleach.library.graph import Graph
from pleach.library.handoffs import seats_for
from pleach.library.introspection.source_locations import SourceLine, caller
from pleach.library.introspection.state_class import S
from pleach.library.runnable import Definition, Runnable
from pleach.library.skill import Skill, checked_skill, entry_for
from pleach.library.tool import Function, checked_tools, entries_for

if TYPE_CHECKING:
    from pydantic_ai.models import Model

TURNS = 5
"""How often one agent may get the conversation, unless it has `max_iterations`."""


class Agent(Runnable[S]):
    """A model that works towards a goal. Other keywords are those of a workflow's `agent` node."""

    @overload
    def __init__(
        self: "Agent[None]",
        model: "str | Model | None",
        goal: str,
        *,
        tools: Iterable[Function] = (),
        name: str = "agent",
        description: str | None = None,
        output: None = None,
        skills: Iterable[Skill | str | os.PathLike[str]] = (),
        subagents: "Iterable[Agent[Any] | Graph[Any]]" = (),
        handoffs: "Iterable[Agent[Any]]" = (),
        grow: bool | Mapping[str, int] = False,
        **options: Any,
    ) -> None: ...
    @overload
    def __init__(
        self,
        model: "str | Model | None",
        goal: str,
        *,
        tools: Iterable[Function] = (),
        name: str = "agent",
        description: str | None = None,
        output: type[S],
        skills: Iterable[Skill | str | os.PathLike[str]] = (),
        subagents: "Iterable[Agent[Any] | Graph[Any]]" = (),
        handoffs: "Iterable[Agent[Any]]" = (),
        grow: bool | Mapping[str, int] = False,
        **options: Any,
    ) -> None: ...
    def __init__(
        self,
        model: "str | Model | None",
        goal: str,
        *,
        tools: Iterable[Function] = (),
        name: str = "agent",
        description: str | None = None,
        output: type[S] | None = None,
        skills: Iterable[Skill | str | os.PathLike[str]] = (),
        subagents: "Iterable[Agent[Any] | Graph[Any]]" = (),
        handoffs: "Iterable[Agent[Any]]" = (),
        grow: bool | Mapping[str, int] = False,
        **options: Any,
    ) -> None:
        if not isinstance(goal, str) or not goal.strip():
            hint = 'write `Agent(MODEL, "what it is for")`, where the model may be None'
            raise caller().refusal("this agent has no goal", hint, Code.EMPTY_TASK)
        self.model, self.goal, self.description = model, goal, description or goal
        self._options = options | {"grow": grow}
        self._tools = checked_tools(tools)
        self._output = None if output is None else AnswerType(output)
        self._skills = [checked_skill(each) for each in checked_list(skills, "skills", object)]
        self._subagents = checked_list(subagents, "subagents", Agent, Graph)
        self._handoffs: list[Agent[Any]] = checked_list(handoffs, "handoffs", Agent)
        self._original = self
        super().__init__(name)
        self._check_names()

    def hands_off_to(self, *agents: "Agent[Any]") -> Self:
        """Adds to `handoffs`, for agents that are made after this one."""
        self._handoffs += checked_list(agents, "handoffs", Agent)
        return self

    def __repr__(self) -> str:
        return f"<pleach.Agent {self.name}>"

    def _with_tools(self, *tools: Function) -> Self:
        other = copy(self)
        other._tools = checked_tools([*self._tools.values(), *tools])
        other._check_names()
        return other

    def _check_names(self) -> None:
        """Refuses a repeated name among tools and subagents, which a model calls alike."""
        named: dict[str, object] = {}
        of_skills = (each._tools for each in self._skills if isinstance(each, Skill))
        tools = [pair for each in (self._tools, *of_skills) for pair in each.items()]
        for name, thing in (*tools, *((each.name, each) for each in self._subagents)):
            plain = getattr(thing, "__wrapped__", thing)
            if named.setdefault(name, plain) != plain:
                cause = f"two tools or subagents of `{self.name}` have the name `{name}`"
                raise caller().refusal(cause, "give one of them another `name`", Code.REPEATED_ID)

    def _alone(self, build: Build, output: AnswerType[Any] | None) -> dict[str, Any]:
        """The definition of its node, without its handoffs."""
        return {
            "type": "agent",
            "model": self.model and build.model(self.model),
            "description": self.description,
            "system": self.goal,
            "prompt": "<input.text>",
            "tools": entries_for(self._tools, build),
            "skills": [entry_for(each, build) for each in self._skills],
            "subagents": [_as_subagent(each, build) for each in self._subagents],
            **(output.written(build) if output else {}),
            **self._options,
        }

    def _as_node(self, build: Build) -> dict[str, Any]:
        if not self._handoffs:
            return self._alone(build, self._output)
        return super()._as_node(build) | {"returns": [*answer_keys(self._output)]}

    def _define(self, build: Build) -> Definition:
        nodes = team_of([self], build, self._output, self._place)
        return defined(self.name, nodes, self._output)

    def _starting(self, inputs: Mapping[str, Any] | S | None) -> Values:
        return no_inputs(self.name, inputs)

    def _typed(self, values: Values) -> S:
        return answer_in(values, self._output, self.name)


Placed = list[tuple[dict[str, Any], SourceLine]]


def answer_keys(output: AnswerType[Any] | None) -> tuple[str, ...]:
    return ("text", "result") if output else ("text",)


def team_of(
    first: Sequence[Agent[Any]], build: Build, output: AnswerType[Any] | None, at: SourceLine
) -> Placed:
    """These agents and all that they can hand off to. Whichever answers is held to `output`."""
    agents: dict[str, Agent[Any]] = {}
    for agent in (due := list(first)):
        if agent.name not in agents:
            due += agent._handoffs
        if agents.setdefault(agent.name, agent)._original is not agent._original:
            cause, hint = f"two agents have the name `{agent.name}`", "give each its own `name`"
            raise agent._place.refusal(cause, hint, Code.REPEATED_ID)
    ways = {name: [*dict.fromkeys(to.name for to in a._handoffs)] for name, a in agents.items()}
    written = {name: agent._alone(build, output or agent._output) for name, agent in agents.items()}
    updates = {key: f"<self.{key}>" for key in answer_keys(output)}
    placed = []
    for seat in seats_for(ways, [agent.name for agent in first], at):
        node = written[seat.name] | {"id": seat.id, "updates": updates}
        if seat.handoffs:
            node = {"max_iterations": TURNS, **node, "handoffs": seat.handoffs}
        if seat.id != seat.name:
            node["name"] = seat.name
        placed.append((node, agents[seat.name]._place))
    return placed


def defined(name: str, nodes: Placed, output: AnswerType[Any] | None) -> Definition:
    data = {
        "name": name,
        "state": {key: {"reducer": "last"} for key in answer_keys(output)},
        "nodes": [node for node, _ in nodes],
        "entry": nodes[0][0]["id"],
    }
    return Definition(data, {("nodes", index): place for index, (_, place) in enumerate(nodes)})


def _as_subagent(work: Agent[Any] | Graph[Any], build: Build) -> dict[str, Any]:
    node: dict[str, Any] = work._as_node(build) | {"id": work.name}
    if isinstance(work, Graph):
        return node | {"input_schema": work._state_class.schema_of_inputs()}
    if work._handoffs:
        node["workflow"]["description"] = work.description
    return node


def checked_list(given: Any, what: str, *kinds: type) -> list[Any]:
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise caller().refusal(f"`{what}` is not a list", f"write `{what}=[...]`")
    for each in (items := list(given)):
        if not isinstance(each, kinds):
            hint = f"each is a {' or a '.join(f'`pleach.{kind.__name__}`' for kind in kinds)}"
            raise caller().refusal(f"{each!r:.60} cannot be among `{what}`", hint)
    return items
