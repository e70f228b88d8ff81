import re
import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from pleach.cli.flags import AsJson, Place
from pleach.errors import InputError

# Compilers and `grep` print a column or a colon after it, and that is what gets pasted.
_SPOT = re.compile(r"(.+?):([0-9]{1,12})(?::[0-9]*)?:?", re.DOTALL)


def why(
    place: Place,
    spot: Annotated[str, Argument(metavar="FILE:LINE", help="A line of your work tree.")],
    as_json: AsJson = False,
) -> None:
    """Name the run, the node and the task that wrote a line."""

    from pleach.cli.terminal import print_json, say
    from pleach.extras.blame.why import why

    if not (given := _SPOT.fullmatch(spot)):
        raise InputError(f"`{spot}` is not FILE:LINE", "write it as in `pleach why src/app.py:12`")
    origin = why(place.handle(), place.path(Path(given[1])), int(given[2]))
    if as_json:
        print_json(origin, indent=2)
        return
    say((f"{origin.path}:{origin.line}", "bold"), f"  {origin.text}\n")
    if not (author := origin.author):
        say(f"This line is not from a run: {origin.reason}.")
        return
    facts = {
        "run": f"{author.run}, on {author.time[:10]}",
        "goal": author.goal,
        "node": author.node,
        "step": author.step,
        "task": author.task,
    }
    for name, text in facts.items():
        say((f"{name:<6}", "bold cyan"), text.strip().replace("\n", "\n      "))
    if author.doubtful:
        say("\nThat step wrote straight to your own folder, so the line may be one of yours.")
    elsewhere = f" -C {shlex.quote(str(place.folder))}" if place.folder else ""
    say(f"\n`{author.command}{elsewhere}` opens its conversation.")
