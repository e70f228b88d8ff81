from typing import Annotated

from typer import Argument

from pleach.cli.added_nodes import After, File, NodeId, report
from pleach.cli.flags import Place


def add(
    place: Place,
    connector: Annotated[str, Argument(help="One that `pleach connectors` lists.")],
    file: File,
    args: Annotated[
        list[str] | None,
        Argument(metavar="[KEY=VALUE]...", help="Such as 'text=<draft.text>'.", show_default=False),
    ] = None,
    id: NodeId = None,
    after: After = None,
) -> None:
    """Add a connector to a workflow, and ask for its secrets."""
    from pleach.extras.authoring.add_connector import add_connector, pairs

    added = add_connector(place.path(file), connector, pairs(args or ()), id, after or ())
    report(place, file, added)
