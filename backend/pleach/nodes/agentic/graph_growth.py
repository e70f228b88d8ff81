"""The tools with which an agent grows a graph of its own."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace
from pydantic import BaseModel, Field

from pleach.agents.tool import Tool, ToolError
from pleach.engine.events import Usage
from pleach.errors import suggest
from pleach.graph.references import as_text
from pleach.graph.schema.abilities import Growth
from pleach.nodes.agentic.delegation import Delegation, check_arguments
from pleach.steps.children import Child
from pleach.steps.context import StepContext

RESOLVE = "resolve_current_node"

GROWING_TOOLS = {
    "create_task": "Adds a node to your graph: an agent like you, which sees only `task` and the "
    f"results of the nodes that it `needs`. Nothing runs until you call `{RESOLVE}`.",
    "create_action": "Adds a node that calls one of your tools, with exactly these arguments.",
    "add_dependency": "Makes the node `id` wait for the node `needs`, and see its result.",
    RESOLVE: "Runs the nodes that you have added, side by side where they can, and returns their "
    "results. Then add more, or give your answer.",
    "token_usage": "Says how many tokens you and your nodes have used, and how many are left.",
}


class _Node(BaseModel):
    id: str = Field(description="Letters, digits, `_` and `-`.")
    needs: list[str] = []


class _Task(_Node):
    task: str = Field(pattern=r"\S")


class _Action(_Node):
    tool: str
    arguments: dict[str, Any] = {}


class _Dependency(BaseModel):
    id: str
    needs: str


class _Nothing(BaseModel): ...


class GraphGrowth:
    """The tools that add tasks, actions and dependencies to an agent's draft, within bounds."""

    def __init__(
        self, context: StepContext, bounds: Growth, delegation: Delegation, own: Sequence[Tool[Any]]
    ) -> None:
        self._context, self._bounds, self._delegation = context, bounds, delegation
        self._own = {tool.name: tool for tool in own if tool.entry}

    def tools(self) -> list[Tool[Any]]:
        def tool(run: Any, arguments: type[BaseModel], **more: Any) -> Tool[Any]:
            return Tool(run.__name__, GROWING_TOOLS[run.__name__], arguments, run, **more)

        return [
            tool(self.create_task, _Task, replayed=True),
            *([tool(self.create_action, _Action, replayed=True)] if self._own else []),
            tool(self.add_dependency, _Dependency, replayed=True),
            tool(self.resolve_current_node, _Nothing, outcome=self._delegation.outcome),
            tool(self.token_usage, _Nothing),
        ]

    async def create_task(self, given: _Task) -> str:
        return self._create(Child(given.id, "task", given.task, needs=tuple(given.needs)))

    async def create_action(self, given: _Action) -> str:
        offered = {name: tool for name, tool in self._own.items() if tool.is_offered()}
        if not (tool := offered.get(given.tool)) or not tool.entry:
            raise ToolError(f"`{given.tool}` cannot be an action; {suggest(given.tool, offered)}")
        check_arguments(given.arguments, tool.definition.parameters_json_schema)
        entry, needs = tool.entry.model_dump(exclude_none=True), tuple(given.needs)
        return self._create(
            Child(given.id, "action", tool=entry, arguments=given.arguments, needs=needs)
        )

    async def add_dependency(self, given: _Dependency) -> str:
        draft = self._delegation.draft
        if given.id not in draft:
            raise ToolError(f"There is no node `{given.id}` that has yet to run.")
        child = replace(draft[given.id], needs=(*draft[given.id].needs, given.needs))
        self._delegation.check(child, changed=True)
        draft[given.id] = child
        return f"`{given.id}` will wait for `{given.needs}`."

    async def resolve_current_node(self, _: _Nothing) -> str:
        if not self._delegation.draft:
            raise ToolError("There is no node to run. Add some, or give your answer.")
        self._delegation.ask_for_draft()
        return ""

    async def token_usage(self, _: _Nothing) -> str:
        state, own = self._context.run.state, f"{self._context.step.id}."
        steps = (step for id, step in state.steps.items() if f"{id}.".startswith(own))
        used, budget = sum((step.usage for step in steps), Usage()), self._context.settings.budget
        left = max(budget.tokens - state.usage.tokens, 0)
        return as_text({"yours": used.tokens, "whole_run": state.usage.tokens, "left": left})

    def _create(self, child: Child) -> str:
        self._delegation.check(child)
        most = self._bounds.max_nodes
        if sum(each.kind != "subagent" for each in self._delegation.children.values()) >= most:
            raise ToolError(f"You may create only {most} nodes. Do the rest yourself.")
        self._delegation.draft[child.id] = child
        return f"Added `{child.id}`."
