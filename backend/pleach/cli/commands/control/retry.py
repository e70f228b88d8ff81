from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName


def retry(
    place: Place,
    name: RunName,
    node: Annotated[str, Argument(help="A node that has failed or finished.")],
) -> None:
    """Run one node again, and whatever came after it."""
    from pleach.cli.foreground import intervene
    from pleach.runs import commands

    intervene(place.handle(), name, commands.Retry(node), "It runs again.")
