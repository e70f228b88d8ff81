import os
from pathlib import Path

from pydantic import BaseModel

from pleach.agents.tools import files
from pleach.workspace.interface import Workspace

DESCRIPTION = "Create a file, or replace all of one. Missing folders are made."


class Arguments(BaseModel):
    path: str
    content: str


async def run(workspace: Workspace, call: Arguments) -> str:
    sandbox = await workspace.sandbox()
    await files.store(sandbox, call.path, call.content.encode(errors="replace"))
    if not Path(os.path.normpath(sandbox.path / call.path)).is_relative_to(sandbox.path):
        return f"Wrote {call.path}, which is outside the project and will not be kept."
    return f"Wrote {call.path}."
