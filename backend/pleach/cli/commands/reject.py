from pleach.cli.flags import Place, RunName


def reject(place: Place, name: RunName) -> None:
    """Say no to what a run is waiting for."""
    from pleach.cli.foreground import intervene
    from pleach.workbench import wishes

    intervene(place.bench(), name, wishes.Reject(), "Rejected. Nothing was published.")
