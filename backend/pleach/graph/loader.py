"""Reads a YAML or JSON file into plain values, and remembers where each one was written."""

import codecs
from math import isfinite
from pathlib import Path
from typing import NoReturn

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from pleach.graph.diagnostics import Code, Diagnostic, InvalidGraph, Location, Source

MAX_BYTES = 5_000_000
MAX_DEPTH = 64
MAX_VALUES = 1_000_000

_TOO_DEEP = f"the file nests more than {MAX_DEPTH} levels deep"
_LOOK_ALIKES = {
    "\t": "indent with spaces, not tabs",
    "\N{NO-BREAK SPACE}": "replace the no-break space, as pasted from a web page, with a plain one",
    "```": "remove the Markdown fence",
}
_TAG = "tag:yaml.org,2002:"


class _Int(int):
    """Keeps its spelling for where text is wanted: `[chmod, 0644, x]` must not become 644."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


class _Float(float):
    """As `_Int`: Python `3.10` is not Python 3.1."""

    spelling: str

    def __str__(self) -> str:
        return self.spelling


def load(path: Path) -> Source:
    return _Reader(path).read()


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._yaml = YAML(typ="safe", pure=True)
        self._values: dict[Location, tuple[int, int]] = {}
        self._keys: dict[Location, tuple[int, int]] = {}
        self._sizes: dict[int, int] = {}

    def read(self) -> Source:
        text = self._text()
        try:
            root = self._yaml.compose(text)
            if root is not None and self._size(root, 0) > MAX_VALUES:
                message = (
                    f"the file holds more than {MAX_VALUES:,} values once aliases are expanded"
                )
                self._refuse(Code.PAST_A_LIMIT, message, "use fewer aliases, or split the file")
            data = None if root is None else self._value(root, ())
        except RecursionError:
            self._refuse(Code.PAST_A_LIMIT, _TOO_DEEP, "flatten it")
        except MarkedYAMLError as error:
            self._refuse_syntax(error, text)
        except (YAMLError, ValueError) as error:
            self._refuse(Code.BAD_SYNTAX, str(error).splitlines()[0], "save it as YAML or JSON")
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
        wide = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        try:
            text = raw.decode("utf-16" if wide else "utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            at = (raw.count(b"\n", 0, error.start) + 1, 1)
            self._refuse(Code.UNREADABLE_FILE, "the file is not UTF-8", "save it as UTF-8", at)
        # JSON may be indented with tabs, which YAML forbids, and never has one inside a string.
        return text.replace("\t", " ") if self._path.suffix.lower() == ".json" else text

    def _size(self, node: Node, depth: int) -> int:
        """Counts values without expanding aliases, so that an alias bomb is refused at once."""
        if depth > MAX_DEPTH:
            self._refuse(Code.PAST_A_LIMIT, _TOO_DEEP, "flatten it", _position(node))
        if isinstance(node, ScalarNode):
            return 1
        if id(node) not in self._sizes:
            children = node.value if isinstance(node, SequenceNode) else (v for _, v in node.value)
            self._sizes[id(node)] = 1 + sum(self._size(child, depth + 1) for child in children)
        return self._sizes[id(node)]

    def _value(self, node: Node, at: Location) -> object:
        self._values[at] = _position(node)
        if isinstance(node, SequenceNode):
            return [self._value(item, (*at, index)) for index, item in enumerate(node.value)]
        if isinstance(node, MappingNode):
            return self._mapping(node, at)
        if node.tag in (f"{_TAG}str", f"{_TAG}timestamp", f"{_TAG}value"):
            # JSON writes one character beyond U+FFFF as two escapes.
            return node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        try:
            value = self._yaml.constructor.construct_object(node)
        except (KeyError, ValueError):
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
        for character, advice in _LOOK_ALIKES.items():
            if character in "".join(text.split("\n")[max(mark.line - 1, 0) : mark.line + 1]):
                hint = advice
        at = (mark.line + 1, mark.column + 1)
        self._refuse(Code.BAD_SYNTAX, f"this is not valid YAML: {error.problem}", hint, at)

    def _refuse(
        self, code: Code, message: str, hint: str, at: tuple[int, int] | None = None
    ) -> NoReturn:
        line, column = at or (None, None)
        found = Diagnostic(code, message, hint, str(self._path), line, column)
        raise InvalidGraph([found]) from None


def _position(node: Node) -> tuple[int, int]:
    return node.start_mark.line + 1, node.start_mark.column + 1
