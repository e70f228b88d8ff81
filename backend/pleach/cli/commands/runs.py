from datetime import datetime
from typing import Annotated

from typer import Option

from pleach.cli.flags import AsJson, Place


def runs(
    place: Place,
    limit: Annotated[int, Option(metavar="N", min=1, help="How many to list.")] = 20,
    as_json: AsJson = False,
) -> None:
    """List the project's runs, newest first."""
    from pleach.cli.terminal import MARKS, cost, duration, first_line, print_json, say

    found = place.bench().runs(limit)
    if as_json:
        print_json([run.headline() for run in found], indent=2)
        return
    if not found:
        say('This project has no runs. Start one with `pleach do "GOAL"`.')
    for row in (run.headline() for run in found):
        mark, style = MARKS[row["status"]]
        started = datetime.fromisoformat(row["started"]).astimezone()
        price = cost(row["usage"]) if row["usage"]["cost_usd"] else ""
        say(
            (row["id"], "bold"),
            (f"  {mark} {'undone' if row['undone'] else row['status']:<11}", style),
            (f" {started:%Y-%m-%d %H:%M} {duration(row['seconds']):>11} {price:>8}  ", "dim"),
            first_line(row["goal"], 60),
        )
