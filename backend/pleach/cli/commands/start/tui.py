import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pleach.cli.flags import Place
from pleach.cli.run_flags import Approval, NoSandbox, WriterFlags
from pleach.errors import InputError


def tui(
    flags: WriterFlags,
    place: Place,
    file: Annotated[Path | None, Argument(help="A workflow, in YAML or JSON.")] = None,
    attach: Annotated[
        str | None, Option(metavar="URL", help="Follow a run on this server. Its last, by default.")
    ] = None,
    run: Annotated[
        str | None, Option(metavar="ID", help="Follow this run: an id, a prefix, or `last`.")
    ] = None,
    approve: Approval = None,
    no_sandbox: NoSandbox = False,
) -> None:
    """Edit, run and follow workflows in the terminal."""
    path = place.path(file) if file else None
    if path and attach is not None:
        raise InputError("`--attach` follows a run, and opens no file", "give one or the other")
    if path and not path.is_file():
        raise InputError(f"there is no file {file}", "start `pleach tui` without one, and press n")
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        hint = "in a script, use `pleach run FILE` or `pleach events RUN --follow`"
        raise InputError("the terminal UI needs a terminal", hint)

    from pleach.cli.terminal import say
    from pleach.tui.app import PleachApp
    from pleach.tui.local import LocalRuns, LocalSetup

    if attach is None:
        options = flags.options(place, no_sandbox, approve=approve)
        local = LocalSetup(place.here, options, flags.agentic)
        runs = LocalRuns(local.handle().root)
        app = PleachApp(runs, local, path, runs.follow(run) if run else None)
    else:
        from pleach.tui.remote import Server

        server = Server(attach)
        app = PleachApp(server, followed=server.follow(run or "last"))
    app.run()
    if app.run_detail and app.run_detail.status == "running":
        say(f"Run {app.run_detail.id} goes on in the background.")
    sys.exit(app.return_code)
