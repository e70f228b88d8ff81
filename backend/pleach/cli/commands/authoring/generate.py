from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from pleach.cli.flags import Place
from pleach.cli.run_flags import WriterFlags
from pleach.errors import PleachError


def generate(
    flags: WriterFlags,
    place: Place,
    text: Annotated[str, Argument(help="What the workflow should do.")],
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="By default, NAME.yaml.")
    ] = None,
) -> None:
    """Have a model write a workflow. Nothing is run."""
    from pleach.cli.output.drafts import drafted, print_findings
    from pleach.cli.terminal import say
    from pleach.extras.authoring import generator
    from pleach.graph.diagnostics import InvalidGraph
    from pleach.text.graph_view import plan_rows

    folder = place.here
    path = folder / output if output else None
    draft = drafted(
        place.handle(starting=True),
        flags.options(place),
        flags.agentic,
        lambda writer: generator.generate(writer, text, folder, path),
    )
    if isinstance(draft.outcome, InvalidGraph):
        print_findings(draft, [])
        hint = f'mend it by hand, or with `pleach edit {draft.path} "mend it"`'
        raise PleachError(f"{draft.path} is written, but it is NOT valid", hint)
    for row in plan_rows(draft.outcome.graph, draft.outcome.topology):
        say(row)
    print_findings(draft, [])
    say((f"\nWrote {draft.path}", "bold"), f". Read it, then `pleach run {draft.path}`.")
