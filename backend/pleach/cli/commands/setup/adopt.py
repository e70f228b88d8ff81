from pathlib import Path
from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place


def adopt(place: Place, old: Annotated[Path, Argument(help="Where the project was.")]) -> None:
    """Give this project the runs that it had at another path, if Pleach has not found them."""
    from pleach.cli.terminal import say
    from pleach.projects import moves

    root = place.handle(starting=True).root
    moves.adopt(root, old.resolve())
    say(f"{root} now has the runs, grants and triggers of {old}.")
