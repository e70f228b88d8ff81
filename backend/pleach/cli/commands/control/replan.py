from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName


def replan(
    place: Place, name: RunName, text: Annotated[str, Argument(help="What should change.")]
) -> None:
    """Send a plan that awaits approval back to the planner."""
    from pleach.cli.foreground import intervene
    from pleach.runs import commands

    intervene(place.handle(), name, commands.Replan(text), "Sent.")
