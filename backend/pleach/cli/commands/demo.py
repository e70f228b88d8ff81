from functools import partial
from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument

from pleach.cli.flags import AsJson, NoSandbox, Place, RunFlags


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
    from pleach.workbench.bench import Bench
    from pleach.workbench.demo import GOAL, SETTINGS, make_project
    from pleach.workbench.start import from_goal

    bench = Bench(make_project(target and (place.folder or Path()) / target))
    real = (
        "Git, the merges and the checks"
        if no_sandbox
        else "Git, the sandbox, the merges and the checks"
    )
    say(("The model in this demo is scripted.", "bold"), f" {real} are real.", stderr=as_json)
    say(
        f"The sample project, where `pleach diff last` shows the work: {quote(str(bench.root))}\n",
        stderr=as_json,
    )
    options = RunFlags().options(place, no_sandbox, **SETTINGS)
    foreground.start(bench, partial(from_goal, bench, GOAL, options), as_json)
