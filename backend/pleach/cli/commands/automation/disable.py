from pathlib import Path
from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place


def disable(place: Place, file: Annotated[Path, Argument(help="An enabled workflow.")]) -> None:
    """Stop firing a workflow's triggers. Runs that have started go on."""
    from pleach.cli.terminal import say
    from pleach.extras.automation.triggers import consent

    handle = place.handle()
    name = consent.name_of(handle, place.path(file))
    consent.disable(handle, name)
    say(f"Disabled {name}.")
