"""Pieces of text that the panes and the dialogs share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from rich.text import Text

from pleach.errors import PleachError
from pleach.graph.diagnostics import Diagnostic, InvalidGraph
from pleach.graph.editing.value_text import as_block
from pleach.text.styled import line


def lines(parts: Iterable[Text | None]) -> Text:
    return Text("\n").join(part for part in parts if part)


def paragraphs(parts: Iterable[Text | None]) -> Text:
    return Text("\n\n").join(part for part in parts if part)


def section(title: str, body: str | Text | None, style: str = "bold cyan") -> Text | None:
    body = body.rstrip("\n") if isinstance(body, str) else body
    return line((title, style), "\n", body) if body else None


def as_yaml(values: Mapping[str, Any]) -> Text:
    text = line(as_block(dict(values)) if values else "")
    text.highlight_regex(r"(?m)^\w+:", "dim")
    return text


def trouble(cause: str, hint: str = "", detail: str = "", kind: str = "error") -> Text:
    style = "bold red" if kind.startswith("error") else "bold yellow"
    advice = line(("hint: ", "cyan"), hint) if hint else None
    return lines([line((f"{kind}: ", style), cause), line((detail.strip(), "dim")), advice])


def diagnostic(found: Diagnostic, placed: bool = True) -> Text:
    """Not `placed` if it is about a change that was not saved, whose lines nobody can see."""
    name = Path(found.file).name if found.file else ""
    place = f"--> {found.place.replace(found.file or '', name, 1)}" if placed else ""
    return trouble(found.message, found.hint, place, f"{found.severity}[{found.code}]")


def failure(error: PleachError) -> Text:
    if isinstance(error, InvalidGraph):
        errors = (found for found in error.diagnostics if found.severity == "error")
        return lines(diagnostic(found, placed=False) for found in errors)
    return trouble(error.cause, error.hint, error.detail)


def outside(reach: Iterable[str]) -> Text | None:
    return section("Outside the sandbox, it:", "\n".join(f"  {it}" for it in reach), "bold yellow")
