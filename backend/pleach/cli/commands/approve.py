from pleach.cli.flags import Place, RunFlags, RunName


def approve(flags: RunFlags, place: Place, name: RunName) -> None:
    """Say yes to what a run is waiting for, and carry it on."""
    from pleach.cli.foreground import carry_on
    from pleach.workbench import control

    carry_on(place.bench(), name, control.approve, flags.options(place), flags.as_json)
