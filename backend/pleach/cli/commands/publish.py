from pleach.cli.flags import Place, RunFlags, RunName


def publish(flags: RunFlags, place: Place, name: RunName) -> None:
    """Publish a run's checked result. No node runs again."""
    from pleach.cli.foreground import carry_on
    from pleach.workbench import control

    carry_on(place.bench(), name, control.publish, flags.options(place), flags.as_json)
