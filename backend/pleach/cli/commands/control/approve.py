from typing import Annotated, Literal

from typer import Option

from pleach.cli.flags import Place, RunName, Seen
from pleach.cli.run_flags import RunFlags
from pleach.errors import InputError


def approve(
    flags: RunFlags,
    place: Place,
    name: RunName,
    node: Annotated[
        str | None, Option(metavar="ID", help="Of what is waiting, only this node.")
    ] = None,
    seen: Seen = None,
    host: Annotated[
        str | None, Option(metavar="NAME", help="Allow this host, which the run asks about.")
    ] = None,
    lasting: Annotated[
        Literal["once", "project", "always"] | None,
        Option("--for", help="Allow the host for this run (the default), this project, or always."),
    ] = None,
) -> None:
    """Say yes to what a run is waiting for, and carry it on."""
    from pleach.cli.foreground import intervene
    from pleach.runs import commands

    if (lasting and host is None) or ((node or seen) and host is not None):
        raise InputError(
            "`--for` goes with `--host`, and `--node` and `--seen` do not", "leave one out"
        )
    command: commands.RunCommand = commands.Approve(node, seen, options=flags.options(place))
    if host is not None:
        command = commands.AnswerHost(host, lasting or "once", options=flags.options(place))
    intervene(place.handle(), name, command, "Approved.", flags.as_json)
