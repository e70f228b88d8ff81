"""Runs the project's `setup` command after a join in which both sides changed dependencies."""

from pleach.engine.events import Problem
from pleach.errors import listed
from pleach.nodes.checks import CHECK_SECONDS
from pleach.nodes.context import StepContext
from pleach.workspace.commands import detect_setup
from pleach.workspace.interface import Workspace
from pleach.workspace.join import Joined


async def set_up(context: StepContext, workspace: Workspace, joined: Joined) -> str:
    """Brings dependencies and lock files in line with the merged manifests. Returns any failure."""
    if not joined.needs_setup:
        return ""
    given = context.settings.setup or context.graph.setup
    command = given or detect_setup(context.project, joined.snapshot)
    if command is None:
        cause = f"two nodes changed {listed(joined.needs_setup)}, and only the first one's is kept"
        context.warn(Problem(cause, "set `setup` in pleach.toml to a command that installs both"))
        return ""
    context.doing(f"setting up: {command}")
    done = await (await workspace.sandbox()).run(command, timeout=CHECK_SECONDS, keep=8000)
    return f"$ {command}\n{context.redact(done.stdout)}" if done.returncode else ""
