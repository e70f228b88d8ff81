from pathlib import Path
from typing import Annotated

from typer import Option

from pleach.cli.flags import AsJson, Place, RunName
from pleach.errors import in_bytes


def bundle(
    place: Place,
    name: RunName,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="By default, RUN.pleach.")
    ] = None,
    no_conversations: Annotated[
        bool, Option("--no-conversations", help="Leave the conversations out.")
    ] = False,
    with_ignored: Annotated[
        bool, Option("--with-ignored", help="Add your own ignored files, such as `.env`.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    as_json: AsJson = False,
) -> None:
    """Save a run as one file, which `restore` opens on another machine."""
    from pleach.cli.terminal import print_json, say
    from pleach.integrations.bundles.save import SUFFIX, Contents, save_as

    handle = place.handle()
    id = handle.find(name)
    file = place.here / (output or f"{id}{SUFFIX}")
    notes = save_as(handle, id, file, Contents(not no_conversations, with_ignored), force)
    size = file.stat().st_size
    if as_json:
        print_json({"id": id, "file": str(file), "bytes": size, "notes": notes}, indent=2)
        return
    say((f"Saved run {id} as {file}", "bold"), f" ({in_bytes(size)}).")
    for note in notes:
        say(note)
