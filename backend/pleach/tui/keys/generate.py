"""Has a model write a workflow, or change one. A change is shown before it is saved."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from pleach.errors import InputError
from pleach.graph.diagnostics import InvalidGraph
from pleach.graph.editing.document import Document
from pleach.graph.reach import reach_of
from pleach.text.formats import MARKS, first_line, spending
from pleach.text.styled import line, patch_rows
from pleach.tui import threads
from pleach.tui.dialogs import Choice, Dialog, Field, Form, Values, Waiting
from pleach.tui.local import LocalSetup
from pleach.tui.paragraphs import diagnostic, lines, outside, paragraphs, trouble

if TYPE_CHECKING:
    from pleach.extras.authoring.generator import Draft
    from pleach.tui.app import PleachApp


async def generate(app: "PleachApp") -> None:
    local, opened = app.local, app.workflow.path if app.workflow else None
    assert local is not None
    name = str(opened.absolute()).removeprefix(f"{local.folder.absolute()}/") if opened else ""
    fields = [
        Field("text", f"What {'should change' if opened else 'the workflow should do'}."),
        Field("file", "One that exists is changed. Any other name, or none, makes one.", name),
    ]
    if (asked := await app.ask(Form("Generate", fields, _checked))) is None:
        return
    path = opened if asked["file"] == name else local.path(asked["file"]) if asked["file"] else None
    if (outcome := await _while_waiting(app, local, asked["text"], path)) is None:
        return
    draft, document = outcome
    if document is None:
        await app.open(draft.path)
        valid = not isinstance(draft.outcome, InvalidGraph)
        said = f"Wrote {draft.path.name}{'' if valid else ', but it is NOT valid'}."
        app.note(" ".join([said, spending(draft.usage), *(w.cause for w in draft.warnings)]))
    else:
        await _review(app, draft, document)


def _checked(values: Values) -> Values:
    if not values["text"]:
        raise InputError("the text is empty", "say what the workflow should do")
    return values


async def _while_waiting(
    app: "PleachApp", local: LocalSetup, instruction: str, path: Path | None
) -> "tuple[Draft, Document | None] | None":
    waiting = Waiting("Generate", line(MARKS["running"], " starting"))
    loop = asyncio.get_running_loop()

    def watch(now: str) -> None:
        with suppress(RuntimeError):  # The app has ended.
            loop.call_soon_threadsafe(waiting.update, line(MARKS["running"], f" {first_line(now)}"))

    work = asyncio.create_task(threads.cancellable(lambda: _write(local, instruction, path, watch)))

    def stop(_: None) -> None:
        work.cancel()

    try:
        await app.push_screen(waiting, stop)
        await asyncio.wait([work])
    finally:
        work.cancel()
    if work.cancelled():
        app.note("Stopped.")
        return None
    waiting.action_leave()
    return work.result()


async def _write(
    local: LocalSetup, instruction: str, path: Path | None, watch: Callable[[str], None]
) -> "tuple[Draft, Document | None]":
    from pleach.extras.authoring import generator

    writer = generator.Writer(local.handle(), local.options, local.agentic, watch)
    if path is None or not path.exists():
        return await generator.generate(writer, instruction, local.folder, path), None
    document = Document(path)
    return await generator.edit(writer, instruction, document), document


async def _review(app: "PleachApp", draft: "Draft", document: Document) -> None:
    outcome, name = draft.outcome, draft.path.name
    diff, known = await threads.reading(lambda: (document.diff(), _reach_before(draft.path)))
    patch = lines(list(patch_rows(diff))[2:])
    if isinstance(outcome, InvalidGraph):
        found = (diagnostic(each, placed=False) for each in outcome.diagnostics)
        title = f"The result is NOT valid, so {name} is left as it was"
        await app.ask(Dialog[None](title, paragraphs([*found, patch])))
        return
    if not diff:
        app.note("The model changed nothing.")
        return
    text = paragraphs(
        [
            outside(each for each in reach_of(outcome.graph).lines() if each not in known),
            patch,
            *(diagnostic(each, placed=False) for each in outcome.warnings),
            *(trouble(each.cause, each.hint, kind="warning") for each in draft.warnings),
            line((spending(draft.usage), "dim")),
        ]
    )

    def decide(choice: str) -> bool:
        if choice:
            document.save()
        return bool(choice)

    options = [("save", line("Save it")), ("", line("Discard it"))]
    if await app.ask(Choice(f"Change {name}?", options, decide, text)):
        await app.open(draft.path)
        app.note(f"Saved {name}.")


def _reach_before(path: Path) -> list[str]:
    with suppress(InvalidGraph):
        return reach_of(Document(path).compiled().graph).lines()
    return []
