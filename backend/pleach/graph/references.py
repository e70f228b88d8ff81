"""References such as `<state.key>` and `<node.field>`, and how their values stay data."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

_REFERENCE = re.compile(r"<(\w[\w-]*)((?:\.\w[\w-]*|\[\d+\])+)>")

Scope = Mapping[str, Any]
"""What a step can read, by first name: `state`, `input`, `self` and the ids of nodes."""


@dataclass(frozen=True)
class Reference:
    root: str
    path: tuple[str, ...]

    def __str__(self) -> str:
        return ".".join((self.root, *self.path))

    def look_up(self, scope: Scope) -> Any:
        value = scope.get(self.root)
        for part in self.path:
            if isinstance(value, list) and part.isdecimal() and int(part) < len(value):
                value = value[int(part)]
            else:
                value = value.get(part) if isinstance(value, Mapping) else None
        return value


def references_in(value: object) -> Iterator[Reference]:
    if isinstance(value, str):
        yield from map(_parse, _REFERENCE.finditer(value))
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from references_in(item)


def fill(value: Any, scope: Scope) -> Any:
    """Replaces references throughout `value`. A string that is one reference keeps its type."""
    if isinstance(value, dict):
        return {key: fill(item, scope) for key, item in value.items()}
    if isinstance(value, list):
        return [fill(item, scope) for item in value]
    if not isinstance(value, str):
        return value
    whole = _REFERENCE.fullmatch(value)
    return _parse(whole).look_up(scope) if whole and whole[1] in scope else fill_text(value, scope)


def fill_text(text: str, scope: Scope) -> str:
    return _REFERENCE.sub(
        lambda match: _as_text(_parse(match).look_up(scope)) if match[1] in scope else match[0],
        text,
    )


def fill_script(script: str, scope: Scope) -> tuple[str, dict[str, str]]:
    """A script that reads each reference from a variable, and those variables.

    The shell never parses what a variable expands to, so no value can become syntax. The quoting
    only keeps the value in one word.
    """
    variables: dict[str, str] = {}

    def expansion(match: re.Match[str]) -> str:
        if match[1] not in scope:
            return match[0]
        name = f"PLEACH_VALUE_{len(variables)}"
        variables[name] = _as_text(_parse(match).look_up(scope))
        bare = f"${{{name}}}"
        return {'"': bare, "'": f"'\"{bare}\"'"}.get(
            _open_quote(script[: match.start()]), f'"{bare}"'
        )

    return _REFERENCE.sub(expansion, script), variables


_SHELL_TOKEN = re.compile(r"""\\.|\$\(|(?<!<)<<-? *['"]?(\w+)['"]?|(?<!\S)#|['"()\n]""", re.DOTALL)


def _open_quote(script: str) -> str:
    """The kind of quote that is open at the end of `script`. A here-document counts as `"`."""
    nesting, delimiter, position = [""], None, 0
    while token := _SHELL_TOKEN.search(script, position):
        text, inside, position = token[0], nesting[-1], token.end()
        if inside == "'":
            position = token.start() + 1
            if text == "'":
                nesting.pop()
        elif text == "$(" or (text == "(" and inside != '"'):
            nesting.append("(")
        elif (inside, text) in (('"', '"'), ("(", ")")):
            nesting.pop()
        elif inside == '"':
            continue
        elif text in ("'", '"'):
            nesting.append(text)
        elif text == "#":
            position = (script + "\n").index("\n", position)
        elif token[1]:
            delimiter = token[1]
        elif text == "\n" and delimiter:
            end = re.compile(rf"^\t*{delimiter}\n", re.MULTILINE).search(script, position)
            if end is None:
                return '"'
            position, delimiter = end.end(), None
    return nesting[-1]


def _parse(match: re.Match[str]) -> Reference:
    return Reference(match[1], tuple(re.findall(r"[\w-]+", match[2])))


def _as_text(value: object) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
