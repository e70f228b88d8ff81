from typing import Annotated

from typer import Option

from pleach.cli.flags import Place, RunName
from pleach.errors import listed


def undo(
    place: Place,
    name: RunName,
    yes: Annotated[
        bool, Option("--yes", help="Undo all that can be, even changes that may be yours.")
    ] = False,
) -> None:
    """Take back what a run did to the project."""
    from pleach.cli.terminal import say
    from pleach.runs.undo import undo

    handle = place.handle()
    id = handle.find(name)
    with handle.store.own(id) as run:
        undone = undo(handle, run, yes, place.env_path)
    what = (
        f"took back the changes to {listed(undone.files)}" if undone.files else "it changed no file"
    )
    if undone.branch:
        verb = "took its commits off" if undone.branch_stays else "deleted"
        what = f"{verb} the branch {undone.branch}"
    if (withdrawn := undone.withdrawn) and withdrawn.remote:
        what += f", here and on {withdrawn.remote}"
    if withdrawn and withdrawn.closed:
        what = f"closed {', '.join(withdrawn.closed)} and {what}"
    if undone.commit:
        what += f", and the commit {undone.commit[:12]}"
    say((f"Run {run.id} is undone", "bold"), f": {what}.")
    if undone.kept:
        say(f"These files have changed since, so they stay: {listed(undone.kept)}.")
    if undone.old_versions:
        say(f"What was there before the run is kept: {listed(undone.old_versions)}.")
    if undone.branch_left:
        say(f"An earlier try left the branch {undone.branch_left}. Undo again to remove that too.")
    if run.state.collected:
        say(f"Its workspaces were removed, but `pleach diff {run.id}` still gives its patch.")
    elif run.state.policy.isolated:
        say(f"Its result is kept, and `pleach publish {run.id}` brings it back.")
