"""What a step can read: the run's input, and the outputs and state of its own ancestors."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from pleach.engine.events import StepId
from pleach.engine.steps import Step
from pleach.graph import state
from pleach.graph.schema import Graph
from pleach.store.log import Run


class StepScope(Mapping[str, Any]):
    """Looks nothing up until it is asked, since most steps read nothing."""

    def __init__(self, run: Run, graph: Graph, parents: tuple[StepId, ...]) -> None:
        self._run = run
        self._graph = graph
        self._parents = parents

    def __getitem__(self, name: str) -> Any:
        if name == "state":
            return self._state
        if name == "input":
            return {"text": self._run.request.text}
        if name not in self._graph.node:
            raise KeyError(name)
        latest = next((step for step in reversed(self._history) if step.node == name), None)
        return self._run.output(latest) if latest and not latest.failed else {}

    def __iter__(self) -> Iterator[str]:
        return iter(("state", "input", *self._graph.node))

    def __len__(self) -> int:
        return 2 + len(self._graph.node)

    @cached_property
    def _history(self) -> list[Step]:
        return self._run.state.history(self._parents)

    @cached_property
    def _state(self) -> state.Values:
        if not self._graph.state:
            return {}
        patches = (self._run.store.blobs.get(step.patch) for step in self._history if step.patch)
        return state.patched(self._graph.state, self._run.request.state, patches)
