from pathlib import Path
from typing import Annotated

from typer import Option

from pleach.cli.flags import Place, WorkflowFile


def export(
    place: Place,
    file: WorkflowFile,
    docker: Annotated[bool, Option("--docker", help="Add a Dockerfile.")] = False,
    include: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Add a file or a folder of the project.")
    ] = None,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="DIR", help="By default, NAME_export.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Replace an earlier export, but for its .env and its runs.")
    ] = False,
) -> None:
    """Make a folder that runs a workflow on another machine. It holds no secret."""
    from pleach.cli.terminal import say
    from pleach.extras.export.build import export as make

    out = place.here / (output or f"{file.stem}_export")
    included = [place.path(each) for each in include or ()]
    handle = place.handle(starting=True)
    made = make(handle, place.path(file), out, included, docker, force, place.env_path)
    say(("Exported to ", "bold"), str(out))
    for name in made.files:
        say(f"  {name}")
    for name, reason in made.left_out.items():
        say(("Left out ", "yellow"), f"{name}: {reason}.")
    for note in made.notes:
        say(note)
    say("To run it, fill in .env from .env.example, and in that folder:")
    say("  python3 -m venv .venv && .venv/bin/pip install -r requirements.txt")
    say("  .venv/bin/python run.py")
