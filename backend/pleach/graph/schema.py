"""The workflow format. A planner's plan and a hand-written file are both a `Graph`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from pleach.graph.diagnostics import Location

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if match := re.fullmatch(r"(\d+(?:\.\d+)?) ?(ms|s|m|h|d)?", value.strip()):
        return float(match[1]) * _SECONDS[match[2] or "s"]
    raise ValueError("a duration is a number of seconds, or has a suffix: ms, s, m, h or d")


def _text(value: object) -> object:
    # YAML reads `id: 1` and `command: true` as a number and a boolean; the author meant text.
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str) and "\0" in value:
        raise ValueError("text cannot hold a NUL character")
    return str(value) if isinstance(value, int | float) else value


def _one_or_many(value: object) -> object:
    return [value] if isinstance(value, str | int) else value


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Text = Annotated[str, BeforeValidator(_text)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_one_or_many)]
Access = Literal["workspace-write", "read-only"]
StateType = Literal["str", "int", "float", "bool", "list", "dict", "any"]
Reducer = Literal["last", "append", "extend", "sum", "merge_dict"]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, serialize_by_alias=True)


class Feedback(Strict):
    to: Text
    max_rounds: int = Field(default=3, ge=1)


class BaseNode(Strict):
    output_fields: ClassVar[tuple[str, ...]] = ()
    reference_fields: ClassVar[tuple[str, ...]] = ()

    id: Text = ""
    needs: Texts = ()
    updates: dict[str, Any] = {}
    timeout: Duration | None = None
    access: Access | None = None
    final: bool = True
    outputs: Texts = ()
    resources: Texts = ()
    idempotent: bool = False
    on_error: Text | None = None
    max_iterations: int | None = Field(default=None, ge=1)
    on_exhausted: Text | None = None


class TaskNode(BaseNode):
    output_fields = ("text", "files", "accept")
    reference_fields = ("task",)

    type: Literal["task"] = "task"
    task: Text = ""
    files: Texts = ()
    feedback: Feedback | None = None
    model: str | None = None
    check: Text | None = None

    @property
    def check_command(self) -> str | None:
        return self.check

    @property
    def summary(self) -> str:
        return self.task


class ShellNode(BaseNode):
    output_fields = ("stdout", "stderr", "returncode")
    reference_fields = ("command", "stdin", "cwd", "env")

    type: Literal["shell"] = "shell"
    command: Text | tuple[Text, ...] = ""
    stdin: Text | None = None
    cwd: Text | None = None
    env: dict[str, Text] = {}
    check: bool | str = True

    @property
    def check_command(self) -> str | None:
        return self.check if isinstance(self.check, str) else None

    @property
    def summary(self) -> str:
        return self.command if isinstance(self.command, str) else " ".join(self.command)


Node = Annotated[TaskNode | ShellNode, Field(discriminator="type")]
NODE_TYPES: dict[str, type[TaskNode | ShellNode]] = {"task": TaskNode, "shell": ShellNode}


class Comparison(Strict):
    pointer: str
    op: Literal["eq", "ne", "lt", "le", "gt", "ge", "in", "contains", "exists"]
    value: Any = None


Condition = Text | Comparison


class Edge(Strict):
    source: Text = Field(alias="from")
    target: Text = Field(alias="to")
    when: Condition | None = None
    kind: Literal["on_error"] | None = None


class StateKey(Strict):
    type: StateType = "any"
    default: Any = None
    reducer: Reducer | None = None


class Budget(Strict):
    tokens: int | None = Field(default=None, gt=0)
    cost_usd: float | None = Field(default=None, gt=0)


class Config(Strict):
    max_concurrency: int | None = Field(default=None, ge=1)
    budget: Budget = Budget()


@dataclass(frozen=True)
class Route:
    """An edge, however it was written: in `edges`, `needs`, `on_error` or `on_exhausted`."""

    source: str
    target: str
    on: Literal["success", "error", "exhausted"]
    when: Condition | None
    source_at: Location
    target_at: Location

    @property
    def certain(self) -> bool:
        return self.on == "success" and self.when is None


class Graph(Strict):
    version: Literal[1] = 1
    name: Text | None = None
    description: Text | None = None
    goal: Text | None = None
    nodes: tuple[Node, ...] = ()
    edges: tuple[Edge, ...] = ()
    entry: Texts = ()
    check: Text | None = None
    setup: Text | None = None
    services: Text | None = None
    workspace: Literal["isolated", "shared"] | None = None
    access: Access = "workspace-write"
    state: dict[str, StateKey] = {}
    config: Config = Config()

    @property
    def has_coding_tasks(self) -> bool:
        return any(isinstance(node, TaskNode) for node in self.nodes)

    @cached_property
    def node(self) -> dict[str, TaskNode | ShellNode]:
        return {node.id: node for node in self.nodes}

    @cached_property
    def routes_from(self) -> dict[str, list[Route]]:
        table: dict[str, list[Route]] = {node.id: [] for node in self.nodes}
        for route in self.routes():
            table[route.source].append(route)
        return table

    def as_written(self) -> dict[str, Any]:
        """Plain values that give this graph again."""
        written = self.model_dump(mode="json", exclude_defaults=True)
        typed = zip(self.nodes, written.get("nodes", ()), strict=True)
        return written | {"nodes": [{"type": node.type, **rest} for node, rest in typed]}

    def routes(self) -> Iterator[Route]:
        for index, node in enumerate(self.nodes):
            at: Location = ("nodes", index)
            for position, parent in enumerate(node.needs):
                yield Route(parent, node.id, "success", None, (*at, "needs", position), at)
            if node.on_error:
                yield Route(node.id, node.on_error, "error", None, at, (*at, "on_error"))
            if handler := node.on_exhausted:
                yield Route(node.id, handler, "exhausted", None, at, (*at, "on_exhausted"))
        for index, edge in enumerate(self.edges):
            at = ("edges", index)
            on: Literal["success", "error"] = "error" if edge.kind else "success"
            yield Route(edge.source, edge.target, on, edge.when, (*at, "from"), (*at, "to"))
