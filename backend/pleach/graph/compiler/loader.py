"""Reads a YAML or JSON file into plain values, and remembers where each one was written."""

import json
import re
from contextlib import suppress
from math import isfinite
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from pleach.decoding import decode, well_formed
from pleach.graph.diagnostics import Code, Diagnostic, InvalidGraph, Location, Source

MAX_BYTES = 5_000_000
MAX_DEPTH = 64
MAX_VALUES = 1_000_000
MAX_TEXT = 25_000_000
MAX_NODES_IN_A_FILE = 10_000

_TOO_DEEP = f"the file nests more than {MAX_DEPTH} levels deep", "flatten it"
_TOO_MANY_NODES = f"the file has more than {MAX_NODES_IN_A_FILE:,} nodes", "use fewer, or a `map`"
_TOO_MANY_VALUES = (
    f"the file holds more than {MAX_VALUES:,} values once aliases are expanded",
    "use fewer aliases, or split the file",
)
_TOO_MUCH_TEXT = (
    "the file holds more than 25 MB of text once aliases are expanded",
    "put the text in `state`, and refer to it",
)
_LOOK_ALIKES = {
    "\t": "indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}": "replace the no-break space, as pasted from a web page, with a plain one",
    r"(^|\s)(//|/\* )": "remove the comment: JSON has none, and those of YAML start with `#`",
    "```": "remove the Markdown fence",
}
_TAG = "tag:yaml.org,2002:"


class _Spelled:
    """Keeps a number's spelling for where text is wanted: `0644` is not 644, nor `3.10` 3.1."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


class _Int(_Spelled, int): ...


class _Float(_Spelled, float): ...


class _Extent(NamedTuple):
    values: int
    characters: int
    height: int


class _PastALimit(Exception):
    def __init__(self, limit: tuple[str, str], at: tuple[int, int] | None = None) -> None:
        self.message, self.hint = limit
        self.at = at


class _Composer(Composer):
    """Stops at the first value past a limit, since parsing the rest could take a minute."""

    def __init__(self, loader: YAML) -> None:
        super().__init__(loader)
        self.warn_double_anchors = False  # YAML allows it: an alias means the latest.
        self._location: list[object] = []

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._location.append(index.value if isinstance(index, ScalarNode) else index)
        if len(self._location) - 1 > MAX_DEPTH:
            raise _PastALimit(_TOO_DEEP, _position(self.parser.peek_event()))
        if self._location == [None, "nodes", MAX_NODES_IN_A_FILE]:
            raise _PastALimit(_TOO_MANY_NODES, _position(self.parser.peek_event()))
        node = super().compose_node(parent, index)
        self._location.pop()
        return node


def load(path: Path, text: str | None = None) -> Source:
    """With `text`, as if the file held that."""
    return _Reader(path).read(text)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._yaml = YAML(typ="safe", pure=True)
        self._yaml.Composer = _Composer  # type: ignore[assignment]
        self._values: dict[Location, tuple[int, int]] = {}
        self._keys: dict[Location, tuple[int, int]] = {}
        self._extents: dict[int, _Extent] = {}

    def read(self, text: str | None) -> Source:
        text = unix_lines(self._text() if text is None else text)
        # JSON may be indented with tabs, which YAML forbids, and never has one inside a string.
        text = text.replace("\t", " ") if self._path.suffix.lower() == ".json" else text
        try:
            _check_json(text)
            root = self._yaml.compose(text)
            if root is not None:
                self._measure(root, 0)
            data = None if root is None else self._value(root, ())
        except _PastALimit as past:
            self._refuse(Code.PAST_A_LIMIT, past.message, past.hint, past.at)
        except MarkedYAMLError as error:
            self._refuse_syntax(error, text)
        except ReaderError as error:
            message = f"the file holds the control character U+{error.character:04X}"
            hint = "remove it, or write it as an escape in double quotes"
            self._refuse(Code.BAD_SYNTAX, message, hint, _end_of(text[: error.position]))
        except (YAMLError, AssertionError, OverflowError, ValueError) as error:
            # The parser lets these through, for `%YAML 1.3` and for an escape past Unicode's end.
            message = f"this is not valid YAML: {str(error).splitlines()[0]}"
            self._refuse(Code.BAD_SYNTAX, message, "check its `%YAML` line and its `\\U` escapes")
        return Source(data, str(self._path), self._values, self._keys)

    def _text(self) -> str:
        try:
            with self._path.open("rb") as file:
                raw = file.read(MAX_BYTES + 1)
        except OSError as error:
            message = f"cannot read the file: {error.strerror}"
            self._refuse(Code.UNREADABLE_FILE, message, "give the path of a YAML or JSON workflow")
        if len(raw) > MAX_BYTES:
            self._refuse(Code.PAST_A_LIMIT, "the file is larger than 5 MB", "split it")
        try:
            return decode(raw, "strict")
        except UnicodeDecodeError as error:
            read = unix_lines(error.object[: error.start].decode(error.encoding, "replace"))
            message = f"the file is not {error.encoding.upper()}"
            self._refuse(Code.UNREADABLE_FILE, message, "save it as UTF-8", _end_of(read))

    def _measure(self, node: Node, depth: int) -> _Extent:
        """Measures each anchor only once, so that an alias bomb is refused without expanding it."""
        if isinstance(node, ScalarNode):
            return _Extent(1, len(node.value), 0)
        extent = self._extents.get(id(node))
        if depth + (extent.height if extent else 0) > MAX_DEPTH:
            raise _PastALimit(_TOO_DEEP, _position(node))
        if extent is None:
            children = node.value if isinstance(node, SequenceNode) else (v for _, v in node.value)
            parts = [self._measure(child, depth + 1) for child in children]
            extent = self._extents[id(node)] = _Extent(
                1 + sum(part.values for part in parts),
                sum(part.characters for part in parts),
                max((1 + part.height for part in parts), default=0),
            )
        if extent.values > MAX_VALUES:
            raise _PastALimit(_TOO_MANY_VALUES)
        if extent.characters > MAX_TEXT:
            raise _PastALimit(_TOO_MUCH_TEXT)
        return extent

    def _value(self, node: Node, at: Location) -> object:
        self._values[at] = _position(node)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*at, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, at)
        if node.tag in (f"{_TAG}str", f"{_TAG}timestamp", f"{_TAG}value"):
            # JSON writes one character beyond U+FFFF as two escapes.
            return well_formed(node.value)
        try:
            value = self._yaml.constructor.construct_object(node)
        except (LookupError, ValueError):
            value = ...
        if not (isinstance(value, int | None) or (isinstance(value, float) and isfinite(value))):
            message = f"`{node.value[:40]}` is not a value that JSON could hold"
            self._refuse(Code.BAD_SYNTAX, message, "put it in quotes, with no tag", _position(node))
        if value is not None and not isinstance(value, bool) and str(value) != node.value:
            number = _Int(value) if isinstance(value, int) else _Float(value)
            number.spelling = node.value
            return number
        return value

    def _mapping(self, node: MappingNode, at: Location) -> dict[str, object]:
        own: dict[str, object] = {}
        inherited: dict[str, object] = {}
        for key, value in node.value:
            if key.tag == f"{_TAG}merge":
                for other in value.value if isinstance(value, SequenceNode) else [value]:
                    if not isinstance(other, MappingNode):
                        hint = "name the anchor of a mapping"
                        self._refuse(Code.BAD_SYNTAX, "`<<` takes a mapping", hint, _position(key))
                    inherited = self._mapping(other, at) | inherited
            elif not isinstance(key, ScalarNode):
                hint = "put text that starts with `{` or `[` in quotes"
                self._refuse(Code.BAD_SYNTAX, "a key must be text", hint, _position(key))
            elif key.value in own:
                message = f"the key `{key.value}` is given twice"
                self._refuse(Code.REPEATED_KEY, message, "keep one of them", _position(key))
            else:
                self._keys[(*at, key.value)] = _position(key)
                own[key.value] = self._value(value, (*at, key.value))
        return inherited | own

    def _refuse_syntax(self, error: MarkedYAMLError, text: str) -> NoReturn:
        mark = error.problem_mark or error.context_mark
        hint = "check the indentation, and put text that holds `: ` or `#` in quotes"
        problem = error.problem or error.context or ""
        if "another document" in problem:
            problem, hint = "a second document starts here", "remove this `---`, or split the file"
        elif "alias" in f"{problem} {error.context}":
            hint = "put text that starts with `*` in quotes, or define the anchor before this"
        nearby = "\n".join(text.split("\n")[max(mark.line - 2, 0) : mark.line + 1])
        for pattern, advice in _LOOK_ALIKES.items():
            if re.search(pattern, nearby):
                hint = advice
        at = (mark.line + 1, mark.column + 1)
        self._refuse(Code.BAD_SYNTAX, f"this is not valid YAML: {problem}", hint, at)

    def _refuse(
        self, code: Code, message: str, hint: str, at: tuple[int, int] | None = None
    ) -> NoReturn:
        line, column = at or (None, None)
        found = Diagnostic(code, message, hint, str(self._path), line, column)
        raise InvalidGraph([found]) from None


def _check_json(text: str) -> None:
    """JSON can be counted far sooner than it can be parsed as YAML."""
    with suppress(ValueError, RecursionError):
        values = [json.loads(text)]
        for value in values:
            if isinstance(value, dict | list):
                values += value.values() if isinstance(value, dict) else value
        if len(values) > MAX_VALUES:
            raise _PastALimit(_TOO_MANY_VALUES)


def _position(node: Node) -> tuple[int, int]:
    return node.start_mark.line + 1, node.start_mark.column + 1


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _end_of(text: str) -> tuple[int, int]:
    return text.count("\n") + 1, len(text) - text.rfind("\n")
