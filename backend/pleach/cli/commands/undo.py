from pleach.cli.flags import Place, RunName
from pleach.errors import listed


def undo(place: Place, name: RunName) -> None:
    """Take back what a run did to the project."""
    from pleach.cli.terminal import say
    from pleach.workbench import control
    from pleach.workbench.undo import undo

    bench = place.bench()
    with control.reopen(bench, name) as run:
        undone = undo(bench, run)
    what = (
        f"deleted the branch {undone.branch}"
        if undone.branch
        else f"restored {listed(undone.files) or 'no file'}"
    )
    say((f"Run {run.id} is undone", "bold"), f": {what}.")
    if run.state.policy.isolated:
        say(f"Its result is kept, and `pleach publish {run.id}` brings it back.")
