from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pleach.cli.flags import AsJson, Place
from pleach.cli.run_flags import NoSandbox
from pleach.errors import InputError


def restore(
    place: Place,
    file: Annotated[Path, Argument(help="A file that `pleach bundle` wrote.")],
    trust: Annotated[
        bool, Option("--trust", help="Agree to what it does outside the sandbox if resumed.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Even if it is from another project.")] = False,
    copy: Annotated[bool, Option("--copy", help="Give it a new id.")] = False,
    workflow: Annotated[
        Path | None, Option(metavar="FILE", help="Where its workflow and handlers are here.")
    ] = None,
    no_sandbox: NoSandbox = False,
    as_json: AsJson = False,
) -> None:
    """Open a bundle in this project, to inspect, resume or publish its run."""
    from pleach.cli.restore_output import print_restored
    from pleach.integrations.bundles.restore import Terms, restore

    handle, file = place.handle(starting=True), place.path(file)
    workflow = workflow and place.path(workflow).absolute()
    for path in (file, workflow):
        if path and not path.is_file():
            raise InputError(f"there is no file `{path}`", "check the path")
    with file.open("rb") as opened:
        restored = restore(handle, opened, Terms(trust, force, copy, workflow, not no_sandbox))
    print_restored(handle, restored, as_json)
