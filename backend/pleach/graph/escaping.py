"""Puts values into a script, a URL or a header so that they stay data."""

import re
from urllib.parse import quote

from pleach.graph.references import Reference, Reveal, Scope, as_text, fill_text, pieces


def fill_script(
    script: str, scope: Scope, reveal: Reveal = lambda _: None
) -> tuple[str, dict[str, str]]:
    """A script that reads each value from a variable, and those variables.

    The shell never parses what a variable expands to, so no value can become syntax. The quoting
    only keeps the value in one word.
    """
    filled, variables = "", dict[str, str]()
    for hole, value in pieces(script, scope, reveal):
        if hole is None:
            filled += value
            continue
        name = f"PLEACH_VALUE_{len(variables)}"
        variables[name], bare = as_text(value), f"${{{name}}}"
        filled += {'"': bare, "'": f"'\"{bare}\"'"}.get(_open_quote(filled), f'"{bare}"')
    return filled, variables


def fill_url(url: str, scope: Scope, reveal: Reveal) -> tuple[str, bool]:
    """The URL, and whether the run's data had a say in its host."""
    filled, host_is_data, ends_in_host = "", False, re.compile(r"[^/?#]*(/(/[^/?#]*)?)?")
    for hole, value in pieces(url, scope, reveal):
        text, is_data = as_text(value), isinstance(hole, Reference)
        in_host = ends_in_host.fullmatch(filled) is not None
        host_is_data |= is_data and in_host
        if hole is None or not filled or (in_host and not is_data):
            filled += text  # A value that opens the URL is itself a URL.
        elif in_host:
            filled += quote(text, safe=":[]", errors="replace")
        elif is_data or "?" in filled:
            # Dots alone would climb out of the path.
            escaped = quote(text, safe="", errors="replace")
            filled += escaped.replace(".", "%2E") if not text.strip(".") else escaped
        else:
            filled += quote(text, safe="/:@")
    return filled, host_is_data


def fill_header(text: str, scope: Scope, reveal: Reveal) -> bytes:
    one_line = re.sub(r"[\0-\x08\n-\x1f\x7f]+", " ", fill_text(text, scope, reveal))
    return one_line.strip().encode(errors="replace")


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
