import sys
from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place, RunName


def diff(
    place: Place,
    name: RunName,
    node: Annotated[str | None, Argument(help="Show only what this node changed.")] = None,
) -> None:
    """Show what a run changed, as a patch. A terminal marks the lines that no test ran."""
    from pleach.cli.terminal import print_patch, say
    from pleach.reports.diffs import patch
    from pleach.steps.checks import verdict_of

    handle = place.handle()
    run = handle.run(name)
    changes = patch(handle, run, node)
    if not changes:
        say("There are no changes.", stderr=True)
    elif sys.stdout.isatty():
        # The verdict's line numbers are those of the whole result.
        verdict = None if node else verdict_of(run, run.state.check)
        print_patch(changes.decode(errors="replace"), verdict.untested if verdict else None)
    else:
        sys.stdout.buffer.write(changes)
