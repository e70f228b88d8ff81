from functools import partial
from typing import Annotated

from typer import Option

from pleach.cli.flags import Place, RunFlags, RunName


def resume(
    flags: RunFlags,
    place: Place,
    name: RunName,
    node: Annotated[
        str | None, Option(metavar="ID", help="Of what is paused, only this node.")
    ] = None,
) -> None:
    """Carry on a run that failed, paused or was interrupted."""
    from pleach.cli.foreground import intervene
    from pleach.workbench import control, wishes

    bench, options = place.bench(), flags.options(place)
    alone = partial(control.resume, bench, options=options, node=node)
    intervene(
        bench, name, wishes.Continue(node, options.settings), "It goes on.", alone, flags.as_json
    )
