from pleach.cli.flags import Place, RunFlags, RunName


def resume(flags: RunFlags, place: Place, name: RunName) -> None:
    """Carry on a run that failed, paused or was interrupted."""
    from pleach.cli.foreground import carry_on
    from pleach.workbench import control

    carry_on(place.bench(), name, control.resume, flags.options(place), flags.as_json)
