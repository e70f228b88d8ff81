from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName


def steer(
    place: Place,
    name: RunName,
    node: Annotated[str, Argument(help="A task.")],
    text: Annotated[str, Argument(help="What to tell it.")],
) -> None:
    """Tell a running task something, or follow up a finished one."""
    from pleach.cli.foreground import intervene
    from pleach.runs import commands

    intervene(place.handle(), name, commands.Steer({node: text}), "Sent.")
