from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName


def cancel(
    place: Place,
    name: RunName,
    node: Annotated[str | None, Argument(help="Fail only this node.")] = None,
) -> None:
    """End a run for good, or fail one node. Nothing is published."""
    from pleach.cli.foreground import intervene
    from pleach.runs import commands

    intervene(place.handle(), name, commands.Cancel(node), "Cancelled.")
