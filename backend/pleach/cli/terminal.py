"""Writes to the terminal. What comes from a model, a file or a command is shown as text."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import IO

from rich.console import Console
from rich.text import Text

from pleach.errors import PleachError
from pleach.graph.diagnostics import Diagnostic, InvalidGraph
from pleach.workbench.reports import Spent

_CONTROL = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_DETAIL_LINES = 25

MARKS = {
    "pending": ("○", "dim"),
    "running": ("◐", "cyan"),
    "finished": ("✓", "green"),
    "failed": ("✗", "red"),
    "blocked": ("○", "dim"),
    "skipped": ("-", "dim"),
    "objecting": ("↺", "yellow"),
    "waiting": ("?", "yellow"),
    "paused": ("‖", "yellow"),
    "interrupted": ("!", "yellow"),
    "rejected": ("✗", "yellow"),
    "cancelled": ("✗", "yellow"),
}
"""A shape as well as a colour for each status of a run or a node."""


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit instead, from the middle of a step.


@contextmanager
def _even_if_unread(stream: IO[str]) -> Iterator[None]:
    """A reader that has gone, as `head` does, must not fail the work that is being reported."""
    try:
        yield
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def console(stderr: bool = False) -> Console:
    return _console(stderr)


@cache
def _console(stderr: bool) -> Console:
    stream = sys.stderr if stderr else sys.stdout
    stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Off a terminal there is no width to fit, and a cut or folded line would only break `grep`.
    width = None if stream.isatty() else 10_000
    return _Console(
        stderr=stderr,
        force_terminal=stream.isatty(),
        width=width,
        markup=False,
        emoji=False,
        highlight=False,
    )


def plain(text: str) -> str:
    """With control characters spelled out, so that they cannot drive the terminal."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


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


def say(*parts: str | tuple[str, str] | Text, stderr: bool = False) -> None:
    # On one terminal, all goes through one console, which knows to print above a live picture.
    apart = stderr and not (sys.stdout.isatty() and sys.stderr.isatty())
    with _even_if_unread(console(apart).file):
        console(apart).print(line(*parts), soft_wrap=True)


def print_json(value: object, indent: int | None = None) -> None:
    with _even_if_unread(sys.stdout):
        print(json.dumps(value, indent=indent), flush=True)


def print_error(error: PleachError) -> None:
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


def print_diagnostic(found: Diagnostic) -> None:
    title, rest = str(found).split(": ", 1)
    say((title, _style(found.severity)), f": {rest}\n", stderr=True)


def _style(kind: str) -> str:
    return "bold red" if kind == "error" else "bold yellow"


def first_line(text: str, most: int = 100) -> str:
    words = " ".join(text.strip().partition("\n")[0].split())
    return words if len(words) <= most else f"{words[: most - 1]}…"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def cost(usage: Spent) -> str:
    amount = f"${usage.cost_usd:.{4 if 0 < usage.cost_usd < 0.1 else 2}f}"
    return f"over {amount}" if usage.unpriced_requests else amount


def spending(usage: Spent) -> str:
    if not usage.requests:
        return ""
    cached = f" ({usage.cached_tokens:,} cached)" if usage.cached_tokens else ""
    priced = usage.unpriced_requests < usage.requests
    return f"{usage.tokens:,} tokens{cached}{f', {cost(usage)}' if priced else ''}"
