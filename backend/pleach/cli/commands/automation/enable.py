from pathlib import Path
from typing import Annotated

from typer import Argument

from pleach.cli.flags import Place
from pleach.errors import listed


def enable(
    place: Place, file: Annotated[Path, Argument(help="A workflow that has triggers.")]
) -> None:
    """Let `pleach serve` fire a workflow's triggers, until the file changes."""
    from pleach.cli.output.triggers import print_enabled
    from pleach.cli.terminal import print_problem, say
    from pleach.extras.automation.triggers import consent
    from pleach.extras.automation.triggers.listing import enabled_workflows
    from pleach.graph.reach import reach_of, secrets_of
    from pleach.settings.secrets import where_kept
    from pleach.settings.sources import environment

    handle, path = place.handle(starting=True), place.path(file)
    graph = consent.enable(handle, path, True, environment(place.env_path))
    for found in enabled_workflows(handle):
        if found.workflow == consent.name_of(handle, path):
            print_enabled(found)
    for line in reach_of(graph).lines():
        say(("  Outside the sandbox, it ", "yellow"), line)
    kept = where_kept()
    if fleeting := [n for n in secrets_of(graph) if n not in kept]:
        cause = f"the server has an environment of its own, which may lack {listed(fleeting)}"
        print_problem("warning", cause, "store each with `pleach secret set NAME`")
    say("Enabled. It fires while `pleach serve` is running.")
