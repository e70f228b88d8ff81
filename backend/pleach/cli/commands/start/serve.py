import os
from contextlib import suppress
from typing import Annotated

from typer import Option

from pleach.cli.flags import Browser, Place


def serve(
    place: Place,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help="7340 if it is free; 0 for any.")
    ] = None,
    browser: Browser = True,
    host: Annotated[str, Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    allowed_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name by which other machines reach it.")
    ] = None,
    reload: Annotated[
        bool, Option("--reload", help="Restart when Pleach's source changes.")
    ] = False,
) -> None:
    """Open the web workbench, and fire enabled triggers. `pleach` alone does the same."""
    from pleach.cli.output.triggers import narrate_firings
    from pleach.cli.terminal import say
    from pleach.server import launch
    from pleach.settings.sources import environment

    def announce(link: str) -> None:
        say(("Pleach is at ", "bold"), link)
        say(("The link signs you in, so keep it to yourself. Runs go on after Ctrl-C.", "dim"))
        if browser:
            launch.open_in_browser(link)

    if place.env_path:
        os.environ.update(environment(place.env_path))
    narrate_firings()
    root = place.handle(starting=True).root
    with suppress(KeyboardInterrupt):
        launch.serve(root, host, port, allowed_host or [], reload, announce)
