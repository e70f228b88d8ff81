"""Checks on what nodes read and write: references, conditions, state and files."""

import re
from fnmatch import fnmatchcase
from itertools import combinations

from pleach.errors import nearest, suggest
from pleach.graph import conditions
from pleach.graph.diagnostics import Code, Location, Report
from pleach.graph.flow import Flow
from pleach.graph.references import Reference, references_in
from pleach.graph.schema import NODE_TYPES, Graph, TaskNode
from pleach.graph.state import convert

_OUTPUT_FIELDS = {field for node in NODE_TYPES.values() for field in node.output_fields}


class Dataflow:
    def __init__(self, graph: Graph, flow: Flow, report: Report) -> None:
        self._graph = graph
        self._flow = flow
        self._report = report
        self._roots = {"state", "input", "self", *flow.nodes}

    def check_references(self) -> None:
        for id, node in self._flow.nodes.items():
            for field in (*node.reference_fields, "updates"):
                at = (*self._flow.at[id], field)
                for reference in references_in(getattr(node, field)):
                    if self._meant_as_reference(reference):
                        self._check_read(reference, id, at, after_step=field == "updates")

    def check_conditions(self) -> None:
        for route in self._flow.routes:
            if route.when is None:
                continue
            at = (*route.source_at[:-1], "when")
            try:
                reads = conditions.reads(route.when)
            except ValueError as error:
                hint = "write it like `count < 3 and test.returncode != 0`"
                self._report.add(Code.BAD_CONDITION, at, f"bad condition: {error}", hint)
                continue
            if dashed := [
                id for id in self._flow.nodes if "-" in id and f"{id}." in str(route.when)
            ]:
                message = f"in a condition, `{dashed[0]}` reads as a subtraction"
                hint = "write `self` for the edge's own node, or use `_` in the id"
                self._report.add(Code.BAD_CONDITION, at, message, hint)
                continue
            for read in reads:
                bare_key = read.root in self._graph.state or not read.path
                if read.root not in self._roots and bare_key:
                    read = Reference("state", (read.root,))
                self._check_read(read, route.source, at, after_step=True)

    def check_state(self) -> None:
        writers: dict[str, list[str]] = {name: [] for name in self._graph.state}
        for id, node in self._flow.nodes.items():
            for name in node.updates:
                if self._is_state_key(name, (*self._flow.at[id], "updates", name)):
                    writers[name].append(id)
        for name, key in self._graph.state.items():
            if key.reducer is None:
                self._check_writers(name, writers[name])
            try:
                if key.default is not None:
                    convert(key.default, key.type)
            except ValueError as error:
                hint = "change the `default` or the `type`"
                self._report.add(Code.BAD_VALUE, ("state", name, "default"), str(error), hint)

    def check_files(self) -> None:
        writers = [
            node
            for node in self._flow.nodes.values()
            if isinstance(node, TaskNode) and node.files and node.access != "read-only"
        ]
        for one, other in combinations(writers, 2):
            shared = next((b for a in one.files for b in other.files if overlap(a, b)), None)
            if shared and not self._flow.ordered(one.id, other.id):
                self._report.add(
                    Code.OVERLAPPING_FILES,
                    (*self._flow.at[other.id], "files"),
                    f"`{one.id}` and `{other.id}` can run at once, and both may write `{shared}`",
                    f"add `{one.id}` to the `needs` of `{other.id}`, or give them separate files",
                )

    def _meant_as_reference(self, reference: Reference) -> bool:
        """`<stdio.h>` is text, but `<biuld.stdout>` is a slip that the author wants to hear of."""
        return (
            reference.root in self._roots
            or reference.path[0] in _OUTPUT_FIELDS
            or reference.path[0] in self._graph.state
        )

    def _check_read(self, read: Reference, reader: str, at: Location, after_step: bool) -> None:
        root = reader if read.root == "self" else read.root
        if root not in self._roots:
            message = f"`{read}` names no node or state key"
            known = [*self._graph.state, "state", "input", *self._flow.nodes]
            self._report.add(Code.UNKNOWN_REFERENCE, at, message, suggest(root, known))
        elif root == "state":
            if read.path:
                self._is_state_key(read.path[0], at)
        else:
            self._check_field(read, root, at)
            own_output = root == reader and after_step
            if root != "input" and not own_output and not self._flow.can_precede(root, reader):
                message = f"`{reader}` reads `{read}`, but `{root}` can never come before it"
                hint = f"add `{root}` to the `needs` of `{reader}`"
                if root == reader:
                    hint = "a node reads its own output only in `updates` and on its edges"
                self._report.add(Code.READ_OF_A_LATER_NODE, at, message, hint)

    def _check_field(self, read: Reference, root: str, at: Location) -> None:
        fields = ("text",) if root == "input" else self._flow.nodes[root].output_fields
        if read.path and read.path[0] not in fields:
            message = f"`{root}` has no field `{read.path[0]}`"
            self._report.add(Code.UNKNOWN_REFERENCE, at, message, suggest(read.path[0], fields))

    def _is_state_key(self, name: str, at: Location) -> bool:
        if name not in self._graph.state:
            match = nearest(name, self._graph.state)
            hint = f"did you mean `{match}`?" if match else "declare it under `state`"
            self._report.add(Code.UNKNOWN_STATE_KEY, at, f"unknown state key `{name}`", hint)
        return name in self._graph.state

    def _check_writers(self, name: str, writers: list[str]) -> None:
        for one, other in combinations(writers, 2):
            if not self._flow.ordered(one, other) and self._run_together(one, other):
                self._report.add(
                    Code.CONCURRENT_WRITERS,
                    (*self._flow.at[other], "updates", name),
                    f"`{one}` and `{other}` can run at once, and both update `{name}`",
                    f"give `{name}` a `reducer`, or order the two with `needs`",
                )
                return

    def _run_together(self, one: str, other: str) -> bool:
        """Whether some node is certain to lead to both. Two branches may exclude each other."""
        return bool(self._certain_causes(one) & self._certain_causes(other))

    def _certain_causes(self, id: str) -> set[str]:
        causes, size = {id}, 0
        while size < len(causes):
            size = len(causes)
            causes |= {r.source for r in self._flow.routes if r.certain and r.target in causes}
        return causes | {"@start"} if causes.intersection(self._flow.entries) else causes


def overlap(one: str, other: str) -> bool:
    """Whether two globs can name the same file. A folder's name stands for all that is in it."""
    return _overlap(*(glob.removeprefix("./").strip("/").split("/") for glob in (one, other)))


def _overlap(one: list[str], other: list[str]) -> bool:
    if not one or not other:
        return True
    if other[0] == "**":
        one, other = other, one
    if one[0] == "**":
        return any(_overlap(one[1:], other[skipped:]) for skipped in range(len(other)))
    if len(one) != len(other) and "." in min(one, other, key=len)[0][1:]:
        return False  # `*.py` is a file, so it holds nothing.
    return _names_overlap(one[0], other[0]) and _overlap(one[1:], other[1:])


def _names_overlap(one: str, other: str) -> bool:
    a, b = (re.split(r"[*?]+", name) for name in (one, other))
    if len(a) == 1 or len(b) == 1:
        return one == other or fnmatchcase(one, other) or fnmatchcase(other, one)
    starts_agree = a[0].startswith(b[0]) or b[0].startswith(a[0])
    return starts_agree and (a[-1].endswith(b[-1]) or b[-1].endswith(a[-1]))
