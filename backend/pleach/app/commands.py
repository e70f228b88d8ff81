"""An app's command line."""

import asyncio
import json
import sys
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from pydantic import TypeAdapter
from typer import Argument, Option

from pleach.app.description import description, print_description
from pleach.cli.commands.validation.graph import Format
from pleach.cli.exit_status import exiting_on_errors
from pleach.cli.flags import TYPER_SETTINGS, AsJson, Browser, EventsAsJson, ModelName, values_of
from pleach.cli.foreground import EXIT_STATUS, ask_at
from pleach.cli.output.summary import print_problems, print_summary
from pleach.cli.terminal import print_json, say
from pleach.config.run_config import load_run_config
from pleach.library.events import Event
from pleach.library.graph import Graph
from pleach.library.in_process import blocking
from pleach.library.result import Result
from pleach.projects.process import cancel_on_signals
from pleach.reports.run_report import report
from pleach.steps.print_capture import set_streams_aside
from pleach.store.request import Request
from pleach.text.graph_view import picture_rows

if TYPE_CHECKING:
    from pleach.app.app import App

Inputs = Annotated[
    list[str] | None, Option("--input", metavar="KEY=VALUE", help="Set a field of the state.")
]

commands = typer.Typer(no_args_is_help=True, **TYPER_SETTINGS)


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
    as_json: EventsAsJson = False,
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

    result = blocking(_until_signalled(chat.asend(text, _inputs(app, inputs), on_event=tell)))
    while result and not as_json and len(result.gates) == 1:
        if not (answer := ask_at(handle.run(result.id), result.gates[0])):
            break
        result = blocking(_until_signalled(chat.asend(answer, on_event=tell)))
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
    browser: Browser = True,
) -> None:
    """Open its page."""
    from pleach.app.hosted import HostedApp  # Slow to import.
    from pleach.server import launch

    app: App = context.obj
    state, handle = _inputs(app, inputs), app._handle()
    app._runnable._starting(state)  # The chat has no way to mend them.
    hosted = HostedApp(app, state, {"model": model})
    assert handle.store  # Opening it is what makes the project known to the page.

    def announce(link: str) -> None:
        say((f"{app.title} is at ", "bold"), link)
        say(("The link signs you in, so keep it to yourself. Ctrl-C stops the app.", "dim"))
        if browser:
            launch.open_in_browser(link)

    try:
        with suppress(KeyboardInterrupt):
            launch.serve(handle.root, "127.0.0.1", port, [], False, announce, hosted)
    finally:
        hosted.threads.stop()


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


async def _until_signalled(sending: Coroutine[Any, Any, Result[Any]]) -> Result[Any] | None:
    cancel_on_signals(task := asyncio.create_task(sending))
    with suppress(asyncio.CancelledError):
        return await task
    return None


def _settings(app: "App", given: list[str] | None) -> dict[str, Any]:
    pairs = values_of("--set", given)
    fields = app._require_settings().form.kind.model_fields if pairs else {}
    kinds = {name: field.annotation for name, field in fields.items()}
    return {name: _read(text, kinds.get(name, str)) for name, text in pairs.items()}


def _inputs(app: "App", given: list[str] | None) -> dict[str, Any]:
    fields = app._runnable._state_class.fields if isinstance(app._runnable, Graph) else {}
    kinds = {name: field.type for name, field in fields.items()}
    pairs = values_of("--input", given)
    return {name: _read(text, kinds.get(name, str)) for name, text in pairs.items()}


def _read(text: str, kind: Any) -> Any:
    """A flag's value is text if the field takes that text. Otherwise it is tried as JSON."""
    with suppress(ValueError):
        TypeAdapter(kind).validate_json(json.dumps(text), strict=True)
        return text
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return text
