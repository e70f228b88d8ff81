from typing import Annotated

from typer import Argument, Option

from pleach.cli.flags import AsJson, Place


def recall(
    place: Place,
    text: Annotated[str, Argument(help="A goal, in your own words.")],
    limit: Annotated[int, Option(metavar="N", min=1, help="How many to list.")] = 5,
    user: Annotated[
        str | None, Option(metavar="NAME", help="Look among the runs of a program's user.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find earlier runs with similar goals, and say how they ended."""

    from pleach.cli.terminal import print_json, say
    from pleach.integrations.memory import search
    from pleach.integrations.memory.run_summaries import facts_of
    from pleach.store.request import Request
    from pleach.text.formats import MARKS

    request = Request(user=user, env_file=place.env_path)
    found = search.recall(place.handle(), text, limit, request)
    if as_json:
        print_json(found, indent=2)
        return
    if not found:
        say("No earlier run has a goal like that.")
    for index, memory in enumerate(found):
        about = f"  {memory.started[:10]}  similarity {memory.similarity:.2f}"
        say("\n" if index else "", MARKS[memory.status], (f" {memory.run}", "bold"), (about, "dim"))
        for name, fact in facts_of(memory):
            say((f"  {name:<7}", "bold cyan"), fact)
