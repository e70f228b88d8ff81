"""Text with styles, for a terminal."""

import codecs
import re
from collections.abc import Collection, Iterator, Mapping

from rich.text import Text

from pleach.text.formats import plain

_PATCH_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}
_HUNK = re.compile(r"@@ -\S+ \+(\d+)")
_UNTESTED = ("  ◂ untested", "yellow")


def line(*parts: str | tuple[str, str] | Text) -> Text:
    """Joins pieces of text, each perhaps with a style."""
    result = Text()
    for part in parts:
        if isinstance(part, Text):
            result.append(part)
        else:
            text, style = (part, "") if isinstance(part, str) else part
            result.append(plain(text), style)
    return result


def patch_rows(patch: str, untested: Mapping[str, list[int]] | None = None) -> Iterator[Text]:
    """`untested` has, by file, the numbers of the new lines that are to be marked."""
    marked: Collection[int] = ()
    number = None  # Of the next new line. There is none in a file's header.
    for row in patch.removesuffix("\n").split("\n") if patch else ():
        text = line((row.removesuffix("\r"), _PATCH_STYLES.get(row[:1], "")))
        if row.startswith("diff "):
            marked, number = (), None
        elif hunk := _HUNK.match(row):
            number = int(hunk[1])
        elif number is None:
            if untested and row.startswith("+++ "):
                marked = set(untested.get(_new_path(row), ()))
        elif row.startswith(("+", " ")):
            if row.startswith("+") and number in marked:
                text.append(*_UNTESTED)
            number += 1
        yield text


def _new_path(header: str) -> str:
    """Git quotes an unusual name as C would, and puts a tab after one that has a space."""
    name = header.removeprefix("+++ ").removesuffix("\t")
    if name.startswith('"'):
        name = codecs.escape_decode(name[1:-1].encode())[0].decode(errors="replace")
    return name.removeprefix("b/")
