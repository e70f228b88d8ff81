from functools import partial
from typing import Annotated

from typer import Option

from pleach.cli.flags import Place, RunName
from pleach.cli.run_flags import Detach, RunFlags


def fork(
    flags: RunFlags,
    place: Place,
    name: RunName,
    at: Annotated[
        str | None, Option(metavar="NODE", help="Do this node again. Without it, the whole goal.")
    ] = None,
    task: Annotated[str | None, Option(metavar="TEXT", help="Its new task or prompt.")] = None,
    message: Annotated[
        int | None,
        Option(metavar="N", min=1, help="--task replaces your Nth message to it instead."),
    ] = None,
    after: Annotated[
        str | None, Option(metavar="STEP", help="Go on from the moment that this step finished.")
    ] = None,
    detach: Detach = False,
) -> None:
    """Start a new run that reuses every step that does not depend on a node.

    --model and --agent are for that node alone.
    """
    from pleach.cli import foreground
    from pleach.runs import forks

    handle, change = place.handle(), forks.Change(at, task, message, after)
    starter = partial(forks.fork, handle, name, change, flags.options(place))
    foreground.start(handle, starter, flags.as_json, detach)
