"""A `shell` node: one command, in the sandbox."""

import os
import re

from pleach.errors import PleachError
from pleach.graph.references import Scope, fill_script, fill_text
from pleach.graph.schema import ShellNode
from pleach.nodes.checks import failures, grant_hint, run_checks
from pleach.nodes.context import Result, StepContext

_KEPT_BYTES = 4_000_000
_SHELLS = ("sh", "bash", "dash", "zsh", "ksh")


async def run(context: StepContext) -> Result:
    node = context.graph.node[context.step.node]
    assert isinstance(node, ShellNode)
    scope = context.scope
    command, values = _filled(node.command, scope)
    async with context.workspace() as workspace:
        workspace.forget()  # A command cannot go on from the middle, as a conversation can.
        context.doing(node.summary)
        done = await (await workspace.sandbox()).run(
            command,
            cwd=node.cwd and fill_text(node.cwd, scope),
            env={name: fill_text(value, scope) for name, value in node.env.items()} | values,
            stdin=node.stdin and fill_text(node.stdin, scope),
            keep=_KEPT_BYTES,
            merge=False,
        )
        stdout, stderr = context.redact(done.stdout), context.redact(done.stderr)
        if done.limit or (done.returncode != 0 and node.check is not False):
            hint = grant_hint(context, stdout + stderr) or "mend the cause, then resume the run"
            cause = f"its command exited with status {done.returncode}"
            if done.limit:
                cause = f"its command went past the limit on {done.limit}"
                hint = f"raise `limits.{done.limit}` in the settings, then resume the run"
            raise PleachError(cause, hint, detail=stdout + stderr)
        commands = [node.check_command] if node.check_command else []
        if faults := failures(await run_checks(context, workspace, commands)):
            hint = grant_hint(context, faults) or "mend the command or its check"
            raise PleachError("its check failed", hint, detail=faults)
        snapshot = await workspace.freeze(context.commit_message(f"Run {node.summary}"))
    return Result({"stdout": stdout, "stderr": stderr, "returncode": done.returncode}, snapshot)


def _filled(command: str | tuple[str, ...], scope: Scope) -> tuple[str | list[str], dict[str, str]]:
    """The command with its references filled in, and the variables that a script needs."""
    if isinstance(command, str):
        return fill_script(command, scope)
    words = [fill_text(word, scope) for word in command]
    for index in range(2, len(command)):
        after_a_shell = any(os.path.basename(word) in _SHELLS for word in command[: index - 1])
        if after_a_shell and re.fullmatch(r"-[a-z]*c[a-z]*", command[index - 1]):
            words[index], values = fill_script(command[index], scope)
            return words, values
    return words, {}
