import sys
from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName


def diff(
    place: Place,
    name: RunName,
    node: Annotated[str | None, Argument(help="Show only what this node changed.")] = None,
) -> None:
    """Show what a run changed, as a patch."""
    from pleach.cli.terminal import print_patch, say
    from pleach.reports.diffs import patch

    handle = place.handle()
    changes = patch(handle, handle.run(name), node)
    if not changes:
        say("There are no changes.", stderr=True)
    elif sys.stdout.isatty():
        print_patch(changes.decode(errors="replace"))
    else:
        sys.stdout.buffer.write(changes)
