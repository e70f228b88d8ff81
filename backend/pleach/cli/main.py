"""The `pleach` command, and the flags that come before a command's name."""

import os
from typing import Annotated

import typer

from pleach import __version__
from pleach.cli.exit_status import exiting_on_errors
from pleach.cli.flags import TYPER_SETTINGS, EnvFile, Folder, NoColor, Place
from pleach.cli.menu import Menu
from pleach.errors import SignInNotShared
from pleach.projects.process import collect_less, hide_library_warnings

app = typer.Typer(cls=Menu, **TYPER_SETTINGS)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"pleach {__version__}")
        raise typer.Exit


@app.callback(invoke_without_command=True)
def pleach(
    context: typer.Context,
    folder: Folder = None,
    no_color: NoColor = False,
    env_file: EnvFile = None,
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version."
        ),
    ] = False,
) -> None:
    """Turns a goal into checked code, with coding agents that work side by side."""
    if context.invoked_subcommand is None:
        from pleach.cli.commands.start.serve import serve

        serve(Place(folder, no_color, env_file))


def main() -> None:
    os.environ["PYDANTIC_AI_NO_BANNER"] = os.environ["PYDANTIC_AI_NO_VERSION_CHECK"] = "1"
    collect_less()
    hide_library_warnings()
    with exiting_on_errors():
        _run()


def _run() -> None:
    try:
        app(prog_name="pleach")
    except SignInNotShared as need:
        from pleach.cli.sign_in_consent import agrees

        if not agrees(need):
            raise
        _run()  # It is raised before any work, so the command can start over.
