from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pleach.cli.added_nodes import After, File, NodeId, report
from pleach.cli.flags import Place


def scaffold_api(
    place: Place,
    file: File,
    url: Annotated[str, Argument(help="An OpenAPI document's address or path.")],
    args: Annotated[
        list[str] | None,
        Argument(
            metavar="[NAME=VALUE]...",
            help="A value or a reference for an input, in place of a state key.",
            show_default=False,
        ),
    ] = None,
    operation: Annotated[
        str | None, Option(metavar="ID", help='Its operationId, or "METHOD /path".')
    ] = None,
    server: Annotated[
        str | None, Option(metavar="URL", help="Where the API is, if not where the document says.")
    ] = None,
    id: NodeId = None,
    after: After = None,
) -> None:
    """Add an `api` node to a workflow, from an operation of an OpenAPI document."""
    from pleach.cli.terminal import say
    from pleach.extras.authoring.add_connector import pairs
    from pleach.extras.authoring.openapi.description import Undecided
    from pleach.extras.authoring.openapi.loader import read_description
    from pleach.extras.authoring.scaffold_api import scaffold
    from pleach.text.formats import first_line

    given, description = pairs(args or ()), read_description(url, place.path(Path()))
    try:
        added = scaffold(place.path(file), description, operation, given, server, id, after or ())
    except Undecided as undecided:
        for each in undecided.among:
            route, name, summary = (first_line(t, 200) for t in (each.route, each.id, each.summary))
            say((route, "bold"), f"  {name}", (f"  {summary}", "dim"))
        raise
    report(place, file, added)
