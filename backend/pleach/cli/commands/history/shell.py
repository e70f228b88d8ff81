from typing import Annotated

from typer import Argument, Exit, Option

from pleach.cli.flags import Place, RunName
from pleach.cli.run_flags import AllowHost
from pleach.errors import listed


def shell(
    place: Place,
    name: RunName,
    node: Annotated[str, Argument(help="A node, or `join` for a conflict that waits.")],
    command: Annotated[
        str | None, Option("--command", "-c", metavar="CMD", help="Run this, and leave.")
    ] = None,
    allow_host: AllowHost = None,
) -> None:
    """Look around in a node's workspace, or resolve a conflict by hand."""
    import asyncio

    from pleach.cli.terminal import say
    from pleach.runs.node_shell import visit

    async def look_around() -> int:
        handle = place.handle()
        id = handle.find(name)
        async with visit(handle, id, node, allow_host=allow_host or ()) as inside:
            if inside.conflicts:
                advice = "Edit, delete or `touch` each, then leave with `exit`."
                say(f"There are conflicts in {listed(inside.conflicts, 50)}. {advice}", stderr=True)
            fate = "is kept" if inside.lasting else "is thrown away"
            say((f"The workspace of `{inside.node}`. What you write {fate}.", "dim"), stderr=True)
            status = await inside.sandbox.interact(["bash", "-c", command] if command else None)
        if inside.lasting:
            say(f"`pleach resume {id}` goes on from here.", stderr=True)
        return status

    raise Exit(asyncio.run(look_around()))
