from pleach.cli.flags import Place, RunName


def reject(place: Place, name: RunName) -> None:
    """Say no to what a run is waiting for. Nothing is published."""
    from pleach.cli.terminal import say
    from pleach.workbench import control

    with control.reopen(place.bench(), name) as run:
        control.reject(run)
    say(f"Run {run.id} is rejected. Nothing was published.")
