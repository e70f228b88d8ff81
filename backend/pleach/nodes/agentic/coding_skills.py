"""Tells a coding agent which skills there are. It reads one, and runs its scripts, as any file."""

import os
import shlex
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path, PurePath

from pleach.agents.prompt_text import prompt
from pleach.agents.skill_folders import FILE, MAX_SKILLS, folders_of, parse
from pleach.engine.events import Problem
from pleach.settings.folders import in_any_case
from pleach.steps.context import StepContext
from pleach.workspace.backends.interface import Workspace
from pleach_sandbox import FileError

_IN_A_PROJECT = (".agents/skills", ".claude/skills")
_ANY_CASE = "".join(f"[{letter.upper()}{letter.lower()}]" for letter in FILE)


async def skills_section(context: StepContext, workspace: Workspace) -> str:
    """Empty if there are none. Of two with one name, the project's wins."""
    lines: dict[str, str] = {}
    async for path, content in _files(context, workspace):
        try:
            skill = parse(content, PurePath(path).parent.name)
        except ValueError as error:
            context.warn_once(Problem(f"{path} is left out: {error}", "see docs/agents.md"))
            continue
        if skill.offered:
            lines.setdefault(skill.name, f"- {skill.name} ({path}): {skill.description}")
    return "\n".join([prompt(__file__, "skills"), *lines.values()]) if lines else ""


async def _files(context: StepContext, workspace: Workspace) -> AsyncIterator[tuple[str, bytes]]:
    root, setting = context.project.root, context.settings.skills
    named = (root / Path(each).expanduser() for each in setting)
    inside = [each.relative_to(root).as_posix() for each in named if each.is_relative_to(root)]
    if folders := [each for each in (*_IN_A_PROJECT, *inside) if _may_exist(context, each)]:
        sandbox = await workspace.sandbox()
        globs = (
            f"{shlex.quote(each)}/{inner}{_ANY_CASE}" for each in folders for inner in ("", "*/")
        )
        script = f'for file in {" ".join(globs)}; do [ -f "$file" ] && echo "$file"; done'
        listed = await sandbox.run(script, timeout=30, merge=False)
        for path in listed.stdout.splitlines()[:MAX_SKILLS]:
            with suppress(FileError):
                yield path, await sandbox.read(path)
    for folder in folders_of(setting, root):
        with suppress(OSError):
            file = in_any_case(folder, FILE)
            yield str(file), file.read_bytes()


def _may_exist(context: StepContext, folder: str) -> bool:
    """Without starting the sandbox. Only the first part is looked at, since any may be a link."""
    first = folder.partition("/")[0]
    if context.run.state.policy.isolated and context.source:
        return first == "." or context.project.stack(context.source).find(first) is not None
    return os.path.lexists(context.project.root / first)
