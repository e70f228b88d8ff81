from pathlib import Path
from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName


def save(
    place: Place, name: RunName, file: Annotated[Path, Argument(help="A new YAML or JSON file.")]
) -> None:
    """Save a run's graph as a workflow file."""
    from pleach.cli.terminal import say
    from pleach.reports import plans

    plans.save(place.handle().run(name), place.here / file)
    say(f"Saved. `pleach run {file}` runs it again.")
