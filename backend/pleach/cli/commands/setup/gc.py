from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from pleach.cli.flags import AsJson, Place
from pleach.errors import in_bytes


def gc(
    place: Place,
    names: Annotated[
        list[str] | None,
        Argument(metavar="[RUN]...", help="Discard these too: their work, conversations and undo."),
    ] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show the disk use.")] = False,
    as_json: AsJson = False,
) -> None:
    """Free disk space. Work that is not published stays, unless you name its run."""
    from pleach.cli.terminal import print_json, say
    from pleach.projects.gc import collect, measure
    from pleach.text.formats import count

    handle = place.handle()
    discard = [handle.find(name) for name in names or ()]
    before = after = measure(handle)
    if not dry_run:
        collect(handle, discard)
        after = measure(handle)
    freed = max(before.total - after.total, 0)
    if as_json:
        print_json({"freed": freed, **asdict(after)}, indent=2)
        return
    if not dry_run:
        say((f"Freed {in_bytes(freed)}.", "bold"))
    parts = f"{in_bytes(after.workspaces)} of workspaces, and {in_bytes(after.history)} of history"
    say(f"{handle.folder} holds {in_bytes(after.total)}: {parts}.")
    if after.unpublished:
        say("\nThese runs have work that is not published. `pleach gc RUN` discards one.")
    for id, size in after.unpublished.items():
        say((f"  {id}", "bold"), f"  {in_bytes(size)}")
    if after.missing:
        say(
            "\nThese projects are not where they were. One that was moved finds its runs when you "
            "use Pleach in it, or else with `pleach adopt OLD-PATH` there."
        )
    for store, missing in after.missing.items():
        held = "it cannot be read" if missing.unpublished is None else "no unpublished work"
        if missing.unpublished:
            held = f"keep it: it has {count(missing.unpublished, 'run')} with unpublished work"
        where = f"  {in_bytes(after.abandoned[store])} in {store}; {held}"
        say((f"  {missing.project}", "bold"), where)
