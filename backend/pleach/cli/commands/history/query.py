import json
from typing import Annotated, Any

from typer import Argument, Option

from pleach.cli.flags import AsJson, Place

_WIDEST = 100


def query(
    place: Place,
    text: Annotated[str, Argument(help="A SELECT on `runs`, `steps`, `usage` and `events`.")],
    cypher: Annotated[
        bool, Option("--cypher", help="It is Cypher, for the FalkorDB mirror of the settings.")
    ] = False,
    mirror: Annotated[
        str | None, Option(metavar="URL", help="It is Cypher, for this FalkorDB mirror.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Ask about runs, in SQL or in Cypher. A query can only read."""
    from rich.cells import cell_len, set_cell_size

    from pleach.cli.terminal import print_json, say
    from pleach.extras import queries
    from pleach.integrations.mirrors.addresses import chosen

    handle = place.handle()
    if cypher or mirror:
        rows = queries.cypher(chosen(handle, [mirror] if mirror else [], place.env_path), text)
    else:
        rows = queries.sql(handle, text)
    if as_json:
        print_json(rows, indent=2)
        return
    if not rows:
        say("No rows.")
        return
    table = [list(map(_cell, row)) for row in (rows[0], *(row.values() for row in rows))]
    widths = [max(map(cell_len, column)) for column in zip(*table, strict=True)]
    for number, cells in enumerate(table):
        padded = "  ".join(map(set_cell_size, cells, widths)).rstrip()
        say((padded, "" if number else "dim"))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        value = float(f"{value:.12g}")  # Less the noise of a sum.
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    text = "" if value is None else " ".join(text.split())
    return text if len(text) <= _WIDEST else f"{text[: _WIDEST - 1]}…"
