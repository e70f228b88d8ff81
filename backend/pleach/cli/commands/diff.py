import sys
from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName

_STYLES = {"+": "green", "-": "red", "@": "cyan", "d": "bold"}


def diff(
    place: Place,
    name: RunName,
    node: Annotated[str | None, Argument(help="Show only what this node changed.")] = None,
) -> None:
    """Show what a run changed, as a patch."""
    from pleach.cli.terminal import say
    from pleach.workbench.changes import patch

    bench = place.bench()
    changes = patch(bench, bench.run(name), node)
    if not changes:
        say("There are no changes.", stderr=True)
    elif sys.stdout.isatty():
        for row in changes.decode(errors="replace").removesuffix("\n").split("\n"):
            say((row.removesuffix("\r"), _STYLES.get(row[:1], "")))
    else:
        sys.stdout.buffer.write(changes)
