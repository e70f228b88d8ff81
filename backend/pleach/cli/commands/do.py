from functools import partial
from typing import Annotated, Literal

from typer import Argument, Option

from pleach.cli.flags import Place, RunFlags, StartFlags


def do(
    starting: StartFlags,
    flags: RunFlags,
    place: Place,
    goal: Annotated[str, Argument(help="What you want, in your own words.")],
    mode: Annotated[
        Literal["graph", "serial", "auto"] | None,
        Option(help="Plan a graph, use one agent, or let a model choose."),
    ] = None,
    review: Annotated[
        bool | None, Option("--review/--no-review", help="Have the planner review the result.")
    ] = None,
) -> None:
    """Plan a goal, carry it out, check the result and publish it."""
    from pleach.cli import foreground
    from pleach.workbench.start import from_goal

    bench, options = place.bench(), starting.options(place, flags, mode=mode, review=review)
    foreground.start(
        bench, partial(from_goal, bench, goal, options), flags.as_json, starting.detach
    )
