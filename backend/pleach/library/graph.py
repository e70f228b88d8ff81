"""A graph that is written in Python."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, TypeVar, overload

from pleach.errors import suggest
from pleach.graph.diagnostics import Code, InvalidGraph
from pleach.graph.pictures.labels import SIGNAL
from pleach.graph.state import Values
from pleach.library.build import Build
from pleach.library.function_node import FunctionCall
from pleach.library.introspection.returns import signal_name
from pleach.library.introspection.source_locations import SourceLine, caller, name_of
from pleach.library.introspection.state_class import Field, S, StateClass, as_json
from pleach.library.runnable import Definition, Runnable

Work = Callable[..., Any] | Runnable[Any]
W = TypeVar("W", bound=Work)
Ref = str | Work
"""A node's id, or the function, agent or graph that it was added with."""

_NAMING_NODES = ("on_error", "on_exhausted", "on_pass", "on_fail")
_OF_AN_ITEM = ("input", "prompt", "model", "updates")


@dataclass(frozen=True)
class _Node:
    place: SourceLine
    options: dict[str, Any]
    work: FunctionCall | Runnable[Any] | None = None
    over: str | None = None


class Graph(Runnable[S]):
    """A graph of functions on a typed state. Other keywords are those at the top of a workflow."""

    def __init__(
        self, state: type[S], name: str | None = None, *, lockstep: bool = False, **options: Any
    ) -> None:
        self._state_class = StateClass(state)
        super().__init__(name or state.__name__)
        self._options = options | ({"schedule": "lockstep"} if lockstep else {})
        self._nodes: dict[str, _Node] = {}
        self._ids: dict[Work, list[str]] = {}
        self._edges: list[tuple[SourceLine, Ref, Ref, str | None, str | None]] = []

    @overload
    def node(self, work: W, /, id: str | None = None, **options: Any) -> W: ...
    @overload
    def node(self, /, *, id: str | None = None, **options: Any) -> Callable[[W], W]: ...
    def node(self, work: Any = None, /, id: str | None = None, **options: Any) -> Any:
        """Adds a function, an agent or another graph. The options are a workflow node's."""
        if work is None:
            return lambda work: self.node(work, id, **options)
        return self._add(work, id, options, over=None)

    @overload
    def map(self, work: W, /, *, over: str, id: str | None = None, **options: Any) -> W: ...
    @overload
    def map(self, /, *, over: str, id: str | None = None, **options: Any) -> Callable[[W], W]: ...
    def map(self, work: Any = None, /, *, over: str, id: str | None = None, **options: Any) -> Any:
        """Adds a node that does the work for each item of a field, side by side."""
        if work is None:
            return lambda work: self.map(work, over=over, id=id, **options)
        if over not in self._state_class.fields:
            cause, hint = (
                f"the state has no field `{over}`",
                suggest(over, self._state_class.fields),
            )
            raise caller().refusal(cause, hint, Code.UNKNOWN_STATE_KEY)
        return self._add(work, id, options, over)

    def add(self, id: str, /, **definition: Any) -> str:
        """Adds any node of the workflow format, such as a command, a coding task or a gate."""
        self._put(id, _Node(caller(), definition))
        return id

    def edge(
        self,
        source: Ref | Iterable[Ref],
        *targets: Ref,
        on: str | Enum | None = None,
        when: str | None = None,
    ) -> None:
        """Taken always; or `on` a function's signal; or `when` a workflow's condition holds."""
        if not targets or (on is not None and when is not None):
            hint = "write `edge(SOURCE, TARGET)`, with at most one of `on` and `when`"
            raise caller().refusal("this edge is not well formed", hint)
        signal = None if on is None else signal_name(on)
        self._edges += [(caller(), a, b, signal, when) for a in _each(source) for b in targets]

    def __repr__(self) -> str:
        return f"<pleach.Graph {self.name}: {', '.join(self._nodes)}>"

    def _add(self, work: W, id: str | None, options: dict[str, Any], over: str | None) -> W:
        place = caller()
        if isinstance(work, Runnable):
            id, node = id or work.name, _Node(place, options, work, over)
        elif callable(work):
            call = FunctionCall(
                work, self._state_class, self._state_class.fields[over] if over else None
            )
            id, node = id or call.name, _Node(place, options, call, over)
        else:
            hint = "give a function, an agent or a graph; for a workflow's node, use `add`"
            raise place.refusal(f"{work!r:.60} cannot be a node", hint)
        self._put(id, node)
        self._ids.setdefault(work, []).append(id)
        return work

    def _put(self, id: str, node: _Node) -> None:
        if id == "<lambda>":
            raise node.place.refusal("a lambda has no name", 'give it `id="NAME"`', Code.BAD_ID)
        if id in self._nodes:
            cause = f"the id `{id}` is used twice: it is at {self._nodes[id].place} too"
            raise node.place.refusal(cause, 'give one of them `id="NAME"`', Code.REPEATED_ID)
        self._nodes[id] = node

    def _id(self, ref: Ref, place: SourceLine) -> str:
        if isinstance(ref, str):
            return ref
        if len(ids := self._ids.get(ref, [])) == 1:
            return ids[0]
        name = ref.name if isinstance(ref, Runnable) else name_of(ref)
        cause = f"`{name}` is {'several nodes' if ids else 'no node'} of this graph"
        hint = "name the one by its id" if ids else "add it with `graph.node`"
        raise place.refusal(cause, hint, Code.UNKNOWN_NODE)

    def _define(self, build: Build) -> Definition:
        if not self._nodes:
            hint = "add one with `graph.node(FUNCTION)`"
            raise self._place.refusal("the graph has no nodes", hint, Code.EMPTY_GRAPH)
        nodes, edges = list(self._nodes.items()), [self._edge(*each) for each in self._edges]
        self._route(edges)
        data = {
            "name": self.name,
            **self._options,
            "state": {name: _key(field, build) for name, field in self._state_class.fields.items()},
            "nodes": [self._written(id, node, build) for id, node in nodes],
            "edges": edges,
        }
        if "entry" in data:
            data["entry"] = [self._id(ref, self._place) for ref in _each(data["entry"])]
        written = Definition(data)
        for index, (_, node) in enumerate(nodes):
            written.places["nodes", index] = node.place
            if isinstance(node.work, FunctionCall):
                at = ("nodes", index, "node") if node.over else ("nodes", index)
                written.writes[at] = sorted(node.work.returns.always_written)
        written.places |= {("edges", index): each[0] for index, each in enumerate(self._edges)}
        return written

    def _edge(
        self, place: SourceLine, source: Ref, target: Ref, signal: str | None, when: str | None
    ) -> dict[str, Any]:
        edge = {"from": self._id(source, place), "to": self._id(target, place), "when": when}
        node = self._nodes.get(str(edge["from"]))
        if signal is None or node is None:
            return edge
        if not isinstance(node.work, FunctionCall) or node.over:
            cause, hint = f"`{edge['from']}` gives no signals", "use `when=` with a condition"
            raise place.refusal(cause, hint, Code.UNKNOWN_SIGNAL)
        if (returns := node.work.returns).complete and signal not in returns.signals:
            cause = f"`{edge['from']}` never gives the signal `{signal}`"
            hint = suggest(signal, returns.signals) if returns.signals else "leave out `on`"
            raise place.refusal(cause, hint, Code.UNKNOWN_SIGNAL)
        return {**edge, "when": {"pointer": SIGNAL, "op": "eq", "value": signal}}

    def _route(self, edges: list[dict[str, Any]]) -> None:
        calls = {
            id: node.work for id, node in self._nodes.items() if isinstance(node.work, FunctionCall)
        }
        for edge, (*_, signal, _) in zip(edges, self._edges, strict=True):
            if (call := calls.get(edge["from"])) and signal is None:
                call.goes_on_anyway = True
            elif call and signal is not None:
                call.routed[signal] = None
        for node in self._nodes.values():
            for ref in _each(node.options.get("needs", ())):
                if call := calls.get(self._id(ref, node.place)):
                    call.goes_on_anyway = True
        if faults := [fault for call in calls.values() for fault in call.unrouted()]:
            raise InvalidGraph(faults)

    def _written(self, id: str, node: _Node, build: Build) -> dict[str, Any]:
        options, own = dict(node.options), dict[str, Any]()
        options["needs"] = [self._id(ref, node.place) for ref in _each(options.get("needs", ()))]
        options |= {
            key: self._id(options[key], node.place) for key in _NAMING_NODES if key in options
        }
        if options.get("model"):
            options["model"] = build.model(options["model"])
        if isinstance(node.work, FunctionCall):
            own = {"type": "function", "handler": build.step(id, node.work.function, node.work)}
        elif node.work:
            own = node.work._as_node(build)
        if node.over:  # These are about an item, and the rest about the map.
            own |= {key: options.pop(key) for key in _OF_AN_ITEM if key in options}
            own = {"type": "map", "over": f"<state.{node.over}>", "node": own}
        return {**own, **options, "id": id}

    def _starting(self, inputs: Mapping[str, Any] | S | None) -> Values:
        return self._state_class.starting(inputs)

    def _typed(self, values: Values) -> S:
        return self._state_class.typed(values)


def _each(refs: Any) -> list[Ref]:
    return [refs] if isinstance(refs, str) or not isinstance(refs, Iterable) else list(refs)


def _key(field: Field, build: Build) -> dict[str, Any]:
    return {
        "default": as_json(field.default()) if field.default else None,
        "reducer": field.reducer,
        "reduced_by": field.function and build.reducer(field.name, field.function, field.reduce),
    }
