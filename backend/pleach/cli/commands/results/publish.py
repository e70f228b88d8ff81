from dataclasses import replace
from typing import Annotated

from typer import Option

from pleach.cli.flags import Place, RunName, Seen
from pleach.cli.run_flags import RunFlags


def publish(
    flags: RunFlags,
    place: Place,
    name: RunName,
    message: Annotated[
        str | None, Option(metavar="TEXT", help="Make one commit, with this message.")
    ] = None,
    seen: Seen = None,
) -> None:
    """Publish a run's checked result. No node runs again."""
    from pleach.cli.foreground import intervene
    from pleach.runs import commands

    command = commands.Publish(seen, options=replace(flags.options(place), message=message))
    intervene(place.handle(), name, command, "It is being published.", flags.as_json)
