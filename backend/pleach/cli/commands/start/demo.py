from functools import partial
from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument

from pleach.cli.flags import AsJson, Place
from pleach.cli.run_flags import NoSandbox


def demo(
    place: Place,
    target: Annotated[
        Path | None,
        Argument(metavar="[DIR]", help="Where to make it; by default, a temporary folder."),
    ] = None,
    as_json: AsJson = False,
    no_sandbox: NoSandbox = False,
) -> None:
    """Run a parallel plan on a small sample project, with no key."""
    from pleach.cli import foreground
    from pleach.cli.terminal import say
    from pleach.extras.setup import demo
    from pleach.projects.handle import ProjectHandle
    from pleach.runs.start import from_goal

    handle = ProjectHandle(demo.make_project(target and place.here / target))
    options = demo.options(handle, no_sandbox)
    sandbox = "" if "sandbox" in options.settings else " the sandbox,"
    real = f" Git,{sandbox} the merges and the checks are real."
    say(("The model in this demo is scripted.", "bold"), real, stderr=as_json)
    where = quote(str(handle.root))
    say(f"The sample project, where `pleach diff last` shows the work: {where}\n", stderr=as_json)
    foreground.start(handle, partial(from_goal, handle, demo.GOAL, options), as_json)
