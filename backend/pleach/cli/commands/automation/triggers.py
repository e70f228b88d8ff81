from pleach.cli.flags import AsJson, Place


def triggers(place: Place, as_json: AsJson = False) -> None:
    """List the project's enabled workflows, with their next and last firings."""
    from pleach.cli.output.triggers import print_enabled
    from pleach.cli.terminal import print_json, say
    from pleach.extras.automation.triggers.listing import enabled_workflows

    found = enabled_workflows(place.handle())
    if as_json:
        print_json(found, indent=2)
        return
    if not found:
        say("No workflow is enabled in this project. Enable one with `pleach enable FILE`.")
    for each in found:
        print_enabled(each)
