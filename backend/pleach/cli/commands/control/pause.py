from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName


def pause(
    place: Place,
    name: RunName,
    node: Annotated[str | None, Argument(help="Pause only this node.")] = None,
) -> None:
    """Pause a run, or one node. A tool or a command that is running finishes first."""
    from pleach.cli.foreground import intervene
    from pleach.runs import commands

    intervene(place.handle(), name, commands.Pause(node), "Pausing. `pleach resume` carries it on.")
