from typing import Annotated

from typer import Option

from pleach.cli.flags import Place, RunName, Seen


def reject(
    place: Place,
    name: RunName,
    seen: Seen = None,
    host: Annotated[
        str | None, Option(metavar="NAME", help="Refuse only this host. The run goes on.")
    ] = None,
) -> None:
    """Say no to what a run is waiting for."""
    from pleach.cli.foreground import intervene
    from pleach.runs import commands

    if host is not None:
        intervene(place.handle(), name, commands.AnswerHost(host, "refuse"), "Refused.")
    intervene(place.handle(), name, commands.Reject(seen), "Rejected. Nothing was published.")
