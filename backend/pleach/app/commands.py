"""An app's command line."""

import asyncio
import json
import sys
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from pydantic import TypeAdapter
from typer import Argument, Option

from pleach.app.description import description, print_description
from pleach.cli.commands.validation.graph import Format
from pleach.cli.exit_status import exiting_on_errors
from pleach.cli.flags import AsJson, ModelName, values_of
from pleach.cli.foreground import EXIT_STATUS, ask_at
from pleach.cli.summary import print_problems, print_summary
from pleach.cli.terminal import print_error, print_json, say
from pleach.config.run_config import load_run_config
from pleach.errors import InputError
from pleach.library.choices import Going, Starting
from pleach.library.events import Event
from pleach.library.graph import Graph
from pleach.library.result import Result
from pleach.projects.handle import ProjectHandle
from pleach.projects.process import cancel_on_signals
from pleach.reports.gates import read_answer
from pleach.reports.run_report import report
from pleach.steps.print_capture import set_streams_aside
from pleach.store.request import Request
from pleach.text.graph_view import picture_rows

if TYPE_CHECKING:
    from pleach.app.app import App

Inputs = Annotated[
    list[str] | None, Option("--input", metavar="KEY=VALUE", help="Set a field of the state.")
]

commands = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)


def main(app: "App", args: Sequence[str] | None) -> NoReturn:
    command = typer.main.get_command(commands)
    command.help = app.title
    with exiting_on_errors():
        command.main(None if args is None else list(args), obj=app)
    sys.exit(0)


@commands.command()
def run(
    context: typer.Context,
    text: Annotated[str, Argument(help="The message.")] = "",
    inputs: Inputs = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting, for this run.")
    ] = None,
    session: Annotated[
        str | None, Option(metavar="ID", help="Start or continue the conversation of this name.")
    ] = None,
    model: ModelName = None,
    as_json: Annotated[bool, Option("--json", help="Print one event a line, as JSON.")] = False,
) -> None:
    """Send one message, and print the answer."""
    app: App = context.obj
    handle, seen = app._handle(), list[str]()
    chat = app._chat(session or None, _settings(app, changes), {"model": model})
    if as_json:  # What a node prints goes to its transcript instead.
        set_streams_aside(load_run_config(handle, Request()).redact)

    def tell(event: Event) -> None:
        seen[:] = [event.run]
        for record in handle.store.records(event.run, event.seq - 1, 1) if as_json else ():
            print_json(record.as_json())

    going: Going = {"on_event": tell}
    result = _until_signalled(partial(chat.asend, text, _inputs(app, inputs), **going))
    while result and not as_json and (answer := _answer(handle, result)):
        result = _until_signalled(partial(chat.asend, answer, **going))
    if not seen:
        raise typer.Exit(EXIT_STATUS["interrupted"])
    stopped = handle.run(seen[0])
    final = report(stopped)
    if as_json:
        print_problems(final)
    elif result and result.status == "finished" and result.text:
        say(result.text)
    else:
        print_summary(handle, stopped, final)
    raise typer.Exit(EXIT_STATUS.get(final.status, 1))


@commands.command()
def gui(
    context: typer.Context,
    inputs: Inputs = None,
    model: ModelName = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="7341 if it is free; 0 for any.")
    ] = None,
    browser: Annotated[bool, Option("--browser/--no-browser", help="Open the page.")] = True,
) -> None:
    """Open its page."""
    from pleach.app.hosted import Served  # Slow to import.
    from pleach.server import launch

    app: App = context.obj
    choices: Starting = {"model": model}
    state, handle = _inputs(app, inputs), app._handle()
    app._runnable._starting(state)  # The chat has no way to mend them.
    served = Served(app, state, choices)
    assert handle.store  # Opening it is what makes the project known to the page.

    def announce(link: str) -> None:
        say((f"{app.title} is at ", "bold"), link)
        say(("The link signs you in, so keep it to yourself. Ctrl-C stops the app.", "dim"))
        if browser:
            launch.open_in_browser(link)

    try:
        with suppress(KeyboardInterrupt):
            launch.serve(handle.root, "127.0.0.1", port, [], False, announce, served)
    finally:
        served.carriers.stop()


@commands.command()
def describe(context: typer.Context, as_json: AsJson = False) -> None:
    """Say what it takes: its inputs, settings, domain and actions."""
    described = description(context.obj)
    if as_json:
        print_json(described, indent=2)
    else:
        print_description(described)


@commands.command()
def graph(
    context: typer.Context,
    format: Annotated[Format, Option(help="How to draw it.")] = "text",
) -> None:
    """Draw its graph, and run nothing."""
    runnable = context.obj._runnable
    if format == "text":
        for row in picture_rows(runnable._picture()):
            say(row)
    else:
        sys.stdout.buffer.write(runnable.draw(format).encode())


def _until_signalled(send: Callable[[], Awaitable[Result[Any]]]) -> Result[Any] | None:
    results: list[Result[Any]] = []

    async def work() -> None:
        results.append(await send())

    async def watch() -> None:
        cancel_on_signals(task := asyncio.create_task(work()))
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(watch())
    return next(iter(results), None)


def _answer(handle: ProjectHandle, result: Result[Any]) -> str:
    """Empty if there is no one question, or nobody to ask."""
    stopped = handle.run(result.id)
    while len(result.gates) == 1 and (said := ask_at(stopped, result.gates[0])):
        try:
            read_answer(result.gates[0], said)
            return said
        except InputError as error:
            print_error(error)
    return ""


def _settings(app: "App", given: list[str] | None) -> dict[str, Any]:
    pairs = values_of("--set", given)
    fields = app._require_settings().form.kind.model_fields if pairs else {}
    kinds = {name: field.annotation for name, field in fields.items()}
    return {name: _read(text, kinds.get(name, str)) for name, text in pairs.items()}


def _inputs(app: "App", given: list[str] | None) -> dict[str, Any]:
    fields = app._runnable._shape.fields if isinstance(app._runnable, Graph) else {}
    kinds = {name: field.type for name, field in fields.items()}
    pairs = values_of("--input", given)
    return {name: _read(text, kinds.get(name, str)) for name, text in pairs.items()}


def _read(text: str, kind: Any) -> Any:
    """As it is, where the field takes that; otherwise as JSON, where it is that."""
    with suppress(ValueError):
        TypeAdapter(kind).validate_json(json.dumps(text), strict=True)
        return text
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
