import os
import sys
import threading
import webbrowser
from contextlib import suppress
from typing import Annotated

from typer import Option

from pleach.cli.flags import Place


def serve(
    place: Place,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="7340 if it is free; 0 for any.")
    ] = None,
    browser: Annotated[bool, Option("--browser/--no-browser", help="Open the page.")] = True,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    allowed_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name by which other machines reach it.")
    ] = None,
    reload: Annotated[
        bool, Option("--reload", help="Restart when Pleach's source changes.")
    ] = False,
) -> None:
    """Open the web workbench, and fire enabled triggers. `pleach` alone does the same."""
    from pleach.cli.terminal import say
    from pleach.cli.triggers import narrate_firings
    from pleach.server import launch
    from pleach.settings.sources import environment

    def announce(link: str) -> None:
        say(("Pleach is at ", "bold"), link)
        say(("The link signs you in, so keep it to yourself. Runs go on after Ctrl-C.", "dim"))
        # With no screen, the standard library would start a text browser in this terminal.
        if browser and (
            sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
        ):
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    if place.env_path:
        os.environ.update(environment(place.env_path))
    narrate_firings()
    with suppress(KeyboardInterrupt):
        launch.serve(
            place.handle(starting=True).root, host, port, allowed_host or [], reload, announce
        )
