from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

from pleach.cli.flags import Place, RunName
from pleach.cli.run_flags import AllowHost


def forward(
    place: Place,
    name: RunName,
    node: Annotated[str, Argument(help="The node whose server to open.")],
    port: Annotated[int, Argument(min=1, max=65535, help="Its port, inside the sandbox.")],
    command: Annotated[
        str | None, Option(metavar="CMD", help="Start the server, on a finished node's files.")
    ] = None,
    allow_host: AllowHost = None,
) -> None:
    """Open a node's dev server on this machine."""
    import asyncio

    from pleach.cli.terminal import say
    from pleach.runs import commands, preview
    from pleach.runs.dispatch import forward_from_owner

    handle = place.handle()
    if command is None:
        url = forward_from_owner(handle, handle.find(name), commands.Forward(node, port))
        say(f"{url} reaches it, until its agent stops.")
        return

    async def keep_serving(command: str) -> None:
        async with preview.preview(handle, name, node, command, port, allow_host or ()) as url:
            say(f"{url} reaches it, until Ctrl-C.")
            await asyncio.Event().wait()

    with suppress(KeyboardInterrupt):
        asyncio.run(keep_serving(command))
