"""What `add` and `scaffold-api` share: their flags, their report, and asking for secrets."""

import shlex
import sys
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pleach.cli.flags import Place
from pleach.errors import listed

if TYPE_CHECKING:
    from pleach.extras.authoring.add_node import Added

File = Annotated[Path, Argument(help="A workflow, in YAML or JSON. It is made if it is not there.")]
NodeId = Annotated[str | None, Option("--id", metavar="ID", help="The new node's id.")]
After = Annotated[
    list[str] | None,
    Option(metavar="NODE", help="What it comes after. By default, where the workflow ends."),
]


def report(place: Place, file: Path, added: "Added") -> None:
    from pleach.cli.terminal import print_problem, say

    after = f", after {listed(added.after)}" if added.after else ""
    say((f"Added `{added.id}`", "bold"), f" to {file}{after}. It gives {listed(added.gives, 20)}.")
    say("Outside the sandbox, it:", "".join(f"\n  {line}" for line in added.reach))
    if added.inputs:
        flags = " ".join(f"--input {key}=..." for key in added.inputs)
        say(f"Its new state keys are set like this: pleach run {shlex.quote(str(file))} {flags}")
    for cause, hint in added.notes:
        print_problem("warning", cause, hint)
    _ask_for_secrets(place, added)


def _ask_for_secrets(place: Place, added: "Added") -> None:
    from pleach.cli.terminal import say
    from pleach.extras.authoring.add_connector import meaning_of, missing_secrets
    from pleach.settings.secrets import set_secret

    missing = missing_secrets(added, place.env_path)
    for name in list(missing) if sys.stdin.isatty() else ():
        say((f"\n{name} is not set. ", "bold"), meaning_of(name), stderr=True)
        try:
            value = getpass("Paste it, or press Enter to leave it for later: ").strip()
        except EOFError:
            break
        if value:
            set_secret(name, value)
            missing.remove(name)
    if missing:
        say("\nBefore it can run:", "".join(f"\n  pleach secret set {name}" for name in missing))
