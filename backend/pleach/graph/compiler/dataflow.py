"""Checks on what nodes read and write: references, conditions, state and files."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from fnmatch import fnmatchcase
from itertools import combinations
from typing import Any

from pleach.errors import PleachError, nearest, suggest
from pleach.graph import conditions
from pleach.graph.compiler.flow import Flow
from pleach.graph.diagnostics import Code, Location, Report
from pleach.graph.references import Hole, Item, Reference, Secret, holes_in, references_in
from pleach.graph.schema.nodes import Condition, ConditionNode, ShellNode, TaskNode
from pleach.graph.schema.workflow import NODE_TYPES, AnyNode, Graph, MapNode, through_maps
from pleach.graph.shell.template import CommandTemplate
from pleach.graph.state import convert

_OUTPUT_FIELDS = {
    "text",
    "files",
    *(name for kind in NODE_TYPES.values() for name in kind.gives or ()),
}
_NUMBERS = ("returncode", "status", "score", "count", "steps", "arrivals", "successes", "waited_s")


class Dataflow:
    """Checks that what each node reads will exist, and that nodes' writes do not clash."""

    def __init__(self, graph: Graph, flow: Flow, report: Report) -> None:
        self._graph = graph
        self._flow = flow
        self._report = report
        self._roots = {"state", "input", "self", *flow.nodes}
        self._empty_scope: dict[str, Any] = dict.fromkeys(self._roots - {"self"})

    def check_references(self) -> None:
        commands: dict[str, tuple[ShellNode, Location, set[str]]] = {}
        for id, top in self._flow.nodes.items():
            at, items = self._flow.at[id], set[str]()
            for node in through_maps(top):
                for field in (*node.reference_fields, "updates"):
                    self._check_field_of(node, field, id, (*at, field), items)
                if isinstance(node, ShellNode):
                    commands[id] = node, (*at, "command"), items
                if isinstance(node, MapNode):
                    at, items = (*at, "node"), items | {"item", node.item_as}
        self._check_commands(commands)

    def _check_commands(self, commands: Mapping[str, tuple[ShellNode, Location, set[str]]]) -> None:
        templates: dict[str, CommandTemplate] = {}
        for id, (node, at, items) in commands.items():
            scope = ChainMap({name: Item(None, name) for name in items}, self._empty_scope)
            with self._reporting(at):
                templates[id] = CommandTemplate(node, scope, lambda _: "")
        for id, template in templates.items():
            with self._reporting(at := commands[id][1]):
                for refusal in (
                    *template.refusals(self._is_a_number),
                    *template.refusals_beside(templates, self._is_a_number),
                ):
                    self._report.add(Code.VALUE_AS_SYNTAX, at, refusal.cause, refusal.hint)

    @contextmanager
    def _reporting(self, at: Location) -> Iterator[None]:
        try:
            yield
        except PleachError as error:
            self._report.add(Code.BAD_VALUE, at, error.cause, error.hint)

    def _is_a_number(self, hole: Hole) -> bool:
        match hole:
            case Reference("state", (name,)) if name in self._graph.keys:
                return self._graph.keys[name].type in ("int", "float", "bool")
            case Reference(root, (field,)) if root in self._flow.nodes:
                return field in _NUMBERS and field in (self._flow.nodes[root].gives or ())
        return False

    def _check_field_of(
        self, node: AnyNode, field: str, reader: str, at: Location, items: set[str]
    ) -> None:
        value, after_step = getattr(node, field), field == "updates"
        for read in references_in(value):
            if read.root in items or not read.path:
                continue
            if read.root == "item":
                message = f"`{read}` stands outside a map's `node`"
                self._report.add(Code.UNKNOWN_REFERENCE, at, message, "use it only inside one")
            elif read.root == "self" and after_step:
                self._check_field(read, reader, node.output_fields, at)
            elif self._meant_as_reference(read):
                self._check_read(read, reader, at, after_step and not items)
        secrets = (hole for hole in holes_in(value) if isinstance(hole, Secret))
        for secret in () if field in node.secret_fields else secrets:
            if not secret.is_variable:
                message = f"`secret://{secret.name}` stays as it is written in `{field}`"
                hint = "a secret never goes to a model or into the log; give it to a tool instead"
                self._report.add(Code.SECRET_LEFT_AS_TEXT, at, message, hint)

    def check_conditions(self) -> None:
        for route in self._flow.routes:
            if route.when is not None:
                at = (*route.source_at[:-1], "when")
                self._check_condition(route.when, route.source, at, after_step=True)
        for id, node in self._flow.nodes.items():
            for index, branch in enumerate(
                node.branches if isinstance(node, ConditionNode) else ()
            ):
                if branch.when is not None:
                    at = (*self._flow.at[id], "branches", index, "if")
                    self._check_condition(branch.when, id, at, after_step=False)

    def _check_condition(
        self, when: Condition, reader: str, at: Location, after_step: bool
    ) -> None:
        try:
            reads = conditions.reads(when)
        except ValueError as error:
            hint = "write it like `count < 3 and test.returncode != 0`"
            self._report.add(Code.BAD_CONDITION, at, f"bad condition: {error}", hint)
            return
        if dashed := [id for id in self._flow.nodes if "-" in id and f"{id}." in str(when)]:
            message = f"in a condition, `{dashed[0]}` reads as a subtraction"
            hint = "write `self` for the edge's own node, or use `_` in the id"
            self._report.add(Code.BAD_CONDITION, at, message, hint)
            return
        for read in reads:
            is_key, is_root = read.root in self._graph.keys, read.root in self._roots
            if (is_key and not is_root) if read.path else (is_key or not is_root):
                read = Reference("state", (read.root,))
            self._check_read(read, reader, at, after_step)

    def check_state(self, writes: Mapping[Location, Sequence[str]]) -> None:
        writers: dict[str, list[str]] = {name: [] for name in self._graph.keys}
        for id, top in self._flow.nodes.items():
            at = self._flow.at[id]
            for node in through_maps(top):
                for name in dict.fromkeys((*node.updates, *writes.get(at, ()))):
                    if not self._is_state_key(name, (*at, "updates", name)):
                        continue
                    writers[name].append(id)
                    if node is not top and self._graph.keys[name].reducer is None:
                        message = f"the items of `{id}` can run at once, and all update `{name}`"
                        hint = f"give `{name}` a `reducer`, or use `collect`"
                        self._report.add(Code.CONCURRENT_WRITERS, (*at, "updates"), message, hint)
                at = (*at, "node")
            for name in top.channels:
                writers[name].append(id)
        for name, key in self._graph.keys.items():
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
            or reference.path[0] in self._graph.keys
        )

    def _check_read(self, read: Reference, reader: str, at: Location, after_step: bool) -> None:
        root = reader if read.root == "self" else read.root
        if root not in self._roots:
            message = f"`{read}` names no node or state key"
            known = [*self._graph.keys, "state", "input", *self._flow.nodes]
            self._report.add(Code.UNKNOWN_REFERENCE, at, message, suggest(root, known))
        elif root == "state":
            if read.path:
                self._is_state_key(read.path[0], at)
        else:
            fields = ("text",) if root == "input" else self._flow.nodes[root].output_fields
            self._check_field(read, root, fields, at)
            own_output = root == reader and after_step
            if root != "input" and not own_output and not self._flow.can_precede(root, reader):
                message = f"`{reader}` reads `{read}`, but `{root}` can never come before it"
                hint = f"add `{root}` to the `needs` of `{reader}`"
                if root == reader:
                    hint = "a node reads its own output only in `updates` and on its edges"
                self._report.add(Code.READ_OF_A_LATER_NODE, at, message, hint)

    def _check_field(
        self, read: Reference, root: str, fields: tuple[str, ...] | None, at: Location
    ) -> None:
        if fields is not None and read.path and read.path[0] not in fields:
            message = f"`{root}` has no field `{read.path[0]}`"
            self._report.add(Code.UNKNOWN_REFERENCE, at, message, suggest(read.path[0], fields))

    def _is_state_key(self, name: str, at: Location) -> bool:
        if name not in self._graph.keys:
            match = nearest(name, self._graph.keys)
            hint = f"did you mean `{match}`?" if match else "declare it under `state`"
            self._report.add(Code.UNKNOWN_STATE_KEY, at, f"unknown state key `{name}`", hint)
        return name in self._graph.keys

    def _check_writers(self, name: str, writers: list[str]) -> None:
        for one, other in combinations(writers, 2):
            if not self._flow.ordered(one, other) and self._flow.run_together(one, other):
                self._report.add(
                    Code.CONCURRENT_WRITERS,
                    (*self._flow.at[other], "updates", name),
                    f"`{one}` and `{other}` can run at once, and both update `{name}`",
                    f"give `{name}` a `reducer`, or order the two with `needs`",
                )
                return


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
