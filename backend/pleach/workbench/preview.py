"""Serves a finished node's files with a command of the user's, on a port of this machine."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pleach.errors import InputError, suggest
from pleach.workbench.bench import Bench
from pleach.workbench.surroundings import survey
from pleach.workspace.copied import CopiedWorkspace
from pleach.workspace.interface import Site
from pleach.workspace.overlay import OverlayWorkspace

START_SECONDS = 60


def site_for(bench: Bench, name: str, node: str) -> Site:
    run = bench.run(name)
    state, around = run.state, survey(bench, run.request)
    if node not in state.nodes:
        raise InputError(f"run {run.id} has no node `{node}`", suggest(node, state.nodes))
    if not state.finished(node) or not state.policy.isolated:
        raise InputError(f"`{node}` has no files of its own yet", "wait until it has finished")
    return Site(
        project=around.project,
        policy=around.sandbox,
        name=f"preview-{secrets.token_hex(4)}",
        base=state.base,
        source=state.files_of(state.finished(node)[-1].id),
        disposable=True,
        services=around.settings.services,
        on_contact=lambda *_: None,
        on_change=lambda *_: None,
    )


@asynccontextmanager
async def preview(site: Site, command: str, port: int) -> AsyncIterator[str]:
    """Yields the address at which it answers. Whatever it writes is thrown away."""
    workspace = (OverlayWorkspace if site.policy.confined else CopiedWorkspace)(site)
    try:
        sandbox = await workspace.sandbox()
        serving = asyncio.create_task(sandbox.run(command, env={"PORT": str(port)}, keep=4000))
        try:
            for _ in range(START_SECONDS * 10):
                failed = serving.done() and serving.result().returncode != 0
                if failed or await sandbox.is_listening(port):
                    break
                await asyncio.sleep(0.1)
            if not await sandbox.is_listening(port):
                output = serving.result().stdout if serving.done() else ""
                cause, hint = (
                    f"nothing is listening on port {port}",
                    "check the command and the port",
                )
                raise InputError(cause, hint, detail=output)
            yield await sandbox.forward(port)
        finally:
            serving.cancel()
            await asyncio.gather(serving, return_exceptions=True)
    finally:
        await workspace.close()
        workspace.forget()
        site.scratch.rmdir()
