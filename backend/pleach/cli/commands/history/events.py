from datetime import datetime
from typing import Annotated

from typer import Option

from pleach.cli.flags import AsJson, Place, RunName


def events(
    place: Place,
    name: RunName,
    follow: Annotated[bool, Option("--follow", "-f", help="Go on until the run stops.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print a run's trace. It holds no prompt, output or credential, so it is safe to share."""
    from pleach.cli.output.narration import narrate
    from pleach.cli.terminal import print_json, say

    for record in place.handle().events(name, follow):
        if as_json:
            print_json(record.as_json())
        else:
            when = f"{record.seq:>4}  {datetime.fromtimestamp(record.time):%H:%M:%S}  "
            say((when, "dim"), narrate(record.event))
