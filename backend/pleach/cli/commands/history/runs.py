from datetime import datetime
from typing import Annotated

from typer import Option

from pleach.cli.flags import AsJson, Place

_HEADINGS = (
    f"{'Run':<10}{'Status':<14}{'Started':<16} {'Time':>11} {'Cost':>8}  "
    "Steps Retries Interventions  Goal"
)


def runs(
    place: Place,
    limit: Annotated[int, Option(metavar="N", min=1, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the project's runs, newest first."""
    from pleach.cli.terminal import print_json, say
    from pleach.reports.listing import headlines
    from pleach.text.formats import MARKS, cost, duration, first_line

    found = headlines(place.handle(), limit)
    if as_json:
        print_json(found, indent=2)
        return
    if not found:
        say('This project has no runs. Start one with `pleach do "GOAL"`.')
    else:
        say((_HEADINGS, "dim"))
    for run in found:
        mark, style = MARKS[run.status]
        started = datetime.fromisoformat(run.started).astimezone()
        price = cost(run.usage) if run.usage.cost_usd else ""
        say(
            (run.id, "bold"),
            (f"  {mark} {'undone' if run.undone else run.status:<11}", style),
            (f" {started:%Y-%m-%d %H:%M} {duration(run.seconds):>11} {price:>8}  ", "dim"),
            (f"{run.step_count:>5} {run.retries:>7} {run.interventions:>13}  ", "dim"),
            first_line(run.goal, 60),
        )
