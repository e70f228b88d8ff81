from pydantic import BaseModel, Field

from pleach.workspace.interface import Workspace

DEFAULT_SECONDS = 120
DESCRIPTION = (
    f"Run a shell command in the project's root. `timeout` is in seconds ({DEFAULT_SECONDS})."
)


class Arguments(BaseModel):
    command: str
    timeout: float = Field(DEFAULT_SECONDS, gt=0, le=7 * 86400)


async def run(workspace: Workspace, call: Arguments) -> str:
    done = await (await workspace.sandbox()).run(call.command, timeout=call.timeout)
    output = done.stdout.rstrip("\n") or "(No output.)"
    if done.timed_out:
        advice = "Give a longer `timeout`, or start a server in the background with `&`."
        return f"{output}\n[Stopped after {call.timeout:g} seconds. {advice}]"
    return f"{output}\n[Exit status {done.returncode}.]" if done.returncode else output
