import sys
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option, confirm

from pleach.cli.flags import Place, WorkflowFile
from pleach.cli.run_flags import WriterFlags
from pleach.errors import NeedsPerson, PleachError


def edit(
    flags: WriterFlags,
    place: Place,
    file: WorkflowFile,
    text: Annotated[str, Argument(help="What should change.")],
    yes: Annotated[bool, Option("--yes", help="Save it without asking.")] = False,
) -> None:
    """Have a model change a workflow. The diff is shown before anything is saved."""
    from pleach.cli.output.drafts import drafted, print_findings
    from pleach.cli.terminal import print_patch, say
    from pleach.extras.authoring import generator
    from pleach.graph.diagnostics import InvalidGraph
    from pleach.graph.editing.document import Document
    from pleach.graph.reach import reach_of

    document, known = Document(place.path(file)), []
    with suppress(InvalidGraph):
        known = reach_of(document.compiled().graph).lines()
    draft = drafted(
        place.handle(starting=True),
        flags.options(place),
        flags.agentic,
        lambda writer: generator.edit(writer, text, document),
    )
    print_patch(diff := document.diff())
    print_findings(draft, known)
    if isinstance(draft.outcome, InvalidGraph):
        hint = "say it another way, or use a stronger --model"
        raise PleachError(f"the result is NOT valid, so {file} is left as it was", hint)
    if not diff:
        say("The model changed nothing.", stderr=True)
    elif not yes and not (sys.stdin.isatty() and sys.stdout.isatty()):
        hint = "give the diff to `patch -p0`, or add --yes to save a new one at once"
        raise NeedsPerson(f"{file} is not changed yet", hint)
    elif yes or confirm("Save it?"):
        document.save()
        say(f"Saved {file}.", stderr=True)
