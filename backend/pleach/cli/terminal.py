"""Writes to the terminal. What comes from a model, a file or a command is shown as text.

The quickest commands print through this, so it imports Rich and the diagnostics on use.
"""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING

from pleach.cli.streams import stream_of
from pleach.errors import PleachError
from pleach.text.formats import plain
from pleach.text.strict_json import strict_json

if TYPE_CHECKING:
    from rich.text import Text

    from pleach.graph.diagnostics import Diagnostic

_DETAIL_LINES = 25


@contextmanager
def _even_if_unread(stream: IO[str]) -> Iterator[None]:
    """A reader that has gone, as `head` does, must not fail the work that is being reported."""
    try:
        yield
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def say(*parts: "str | tuple[str, str] | Text", stderr: bool = False) -> None:
    stream = stream_of(stderr)
    if not stream.isatty():  # Nothing is styled there, and Rich takes its time over each line.
        with _even_if_unread(stream):
            print("".join(map(_unstyled, parts)), file=stream, flush=True)
        return
    from pleach.cli.console import console
    from pleach.text.styled import line

    # On one terminal, all goes through one console, which knows to print above a live picture.
    screen = console(stderr and not stream_of(stderr=False).isatty())
    with _even_if_unread(screen.file):
        screen.print(line(*parts), soft_wrap=True)


def _unstyled(part: "str | tuple[str, str] | Text") -> str:
    match part:
        case str(text) | (str(text), _):
            return plain(text)
    return str(part)


def ask(question: str) -> str:
    """The answer is empty after Ctrl-C or Ctrl-D."""
    with suppress(EOFError, KeyboardInterrupt):
        return input(question).strip()
    return ""


def print_json(value: object, indent: int | None = None) -> None:
    with _even_if_unread(sys.stdout):
        print(strict_json(value, indent=indent), flush=True)


def print_patch(patch: str, untested: Mapping[str, list[int]] | None = None) -> None:
    from pleach.text.styled import patch_rows

    for row in patch_rows(patch, untested):
        say(row)


def print_error(error: PleachError) -> None:
    from pleach.graph.diagnostics import InvalidGraph

    if isinstance(error, InvalidGraph):
        for diagnostic in error.diagnostics:
            print_diagnostic(diagnostic)
    else:
        print_problem("error", error.cause, error.hint, error.detail)


def print_problem(kind: str, cause: str, hint: str, detail: str = "", whole: bool = False) -> None:
    say((kind, _style(kind)), (f": {cause}", "bold"), stderr=True)
    lines = detail.strip().splitlines()
    if len(lines) > _DETAIL_LINES and not whole:
        lines[1 : 1 - _DETAIL_LINES] = ["..."]
    for text in lines:
        say(("  │ ", "dim"), text, stderr=True)
    if hint:
        say(("  hint: ", "cyan"), hint, stderr=True)


def print_diagnostic(found: "Diagnostic") -> None:
    title, rest = str(found).split(": ", 1)
    say((title, _style(found.severity)), f": {rest}\n", stderr=True)


def _style(kind: str) -> str:
    return "bold red" if kind == "error" else "bold yellow"
