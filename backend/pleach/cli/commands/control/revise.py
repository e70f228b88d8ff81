from pathlib import Path
from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName


def revise(
    place: Place,
    name: RunName,
    file: Annotated[Path, Argument(help="The new graph; `pleach save` writes the present one.")],
) -> None:
    """Replace a run's graph. Only what has changed runs again."""
    from pleach.cli.foreground import intervene
    from pleach.projects.workflows import compile_file
    from pleach.runs import commands

    path = place.path(file)
    command = commands.Revise(compile_file(path).graph.as_written(), file=str(path.resolve()))
    intervene(place.handle(), name, command, "Revised.")
