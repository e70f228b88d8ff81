"""An `agent` node's skills. It knows only their names and descriptions until it asks for one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from pleach.agents import skill_folders
from pleach.agents.tool import Tool, ToolError
from pleach.decoding import decode
from pleach.errors import PleachError, suggest
from pleach.graph.schema.abilities import SkillEntry
from pleach.nodes.agentic.instructions import within_limit
from pleach.settings.folders import in_any_case
from pleach.steps.context import StepContext

_MOST_LISTED = 100
_USE = (
    "Gives you a skill's instructions, and any tools that come with it. Call it before you start "
    "on work that one of these is for:"
)


class _Named(BaseModel):
    name: str


class _File(_Named):
    path: str


@dataclass(frozen=True)
class _Skill:
    entry: SkillEntry
    folder: Path | None = None


class Skills:
    """An agent's skills, whose instructions and tools stay hidden until it loads one."""

    def __init__(self, context: StepContext, entries: Sequence[SkillEntry]) -> None:
        found = [skill for entry in entries for skill in _skills_of(entry, context)]
        self._skills = {str(skill.entry.name): skill for skill in found}
        self._context = context
        self._in_use: set[str] = set()

    def hidden(self, tool: Tool[Any]) -> Tool[Any]:
        """The tool, changed so that it is offered only once a skill that has it is in use."""
        owners = {
            name
            for name, skill in self._skills.items()
            if any(entry.covers(tool.entry) for entry in skill.entry.tools)
        }
        return replace(tool, is_offered=lambda: not owners.isdisjoint(self._in_use))

    def tools(self) -> Iterator[Tool[Any]]:
        listing = (f"- {name}: {skill.entry.description}" for name, skill in self._skills.items())
        if self._skills:
            yield Tool("use_skill", "\n".join([_USE, *listing]), _Named, self._use, replayed=True)
        if folders := {name for name, skill in self._skills.items() if skill.folder}:
            said = "Reads one of the files that the skill `name` comes with."
            in_use = lambda: not folders.isdisjoint(self._in_use)  # noqa: E731
            yield Tool("read_skill_file", said, _File, self._read, is_offered=in_use)

    async def _use(self, given: _Named) -> str:
        skill = self._named(given.name)
        self._in_use.add(given.name)
        name = f"the skill `{given.name}`"
        said = within_limit(self._context, name, skill.entry.instructions) or "It is now in use."
        files = ", ".join(islice(_files_in(skill.folder), _MOST_LISTED)) if skill.folder else ""
        return f"{said}\n\nIts files, for `read_skill_file`: {files}" if files else said

    async def _read(self, given: _File) -> str:
        folder = self._named(given.name).folder
        if not folder or (content := _inside(folder, given.path)) is None:
            raise ToolError(f"`{given.name}` has no file {given.path}.")
        if "\0" in (text := decode(content)):
            raise ToolError(f"{given.path} is not text.")
        return within_limit(self._context, given.path, text)

    def _named(self, name: str) -> _Skill:
        if name not in self._skills:
            raise ToolError(f"There is no skill `{name}`; {suggest(name, self._skills)}")
        return self._skills[name]


def _skills_of(entry: SkillEntry, context: StepContext) -> Iterator[_Skill]:
    if entry.folder is None:
        yield _Skill(entry)
        return
    named, project = context.frame.folder / Path(entry.folder).expanduser(), context.project.root
    if not (folders := skill_folders.skills_in(named)):
        hint = "name a folder that has a SKILL.md, or whose folders do"
        raise PleachError(f"there is no skill in {named}", hint)
    for folder in folders:
        try:
            # In a shared workspace, a step may have made the link.
            if named.is_relative_to(project) and not folder.is_relative_to(project):
                raise ValueError("a link in the project leads to it, and it is outside")
            name = in_any_case(folder, skill_folders.FILE).name
            read = skill_folders.parse(_inside(folder, name) or b"", folder.name)
        except ValueError as error:
            hint = "correct it, then resume the run"
            raise PleachError(f"{folder} is not a skill: {error}", hint) from None
        if read.offered:
            known = {key: getattr(read, key) for key in ("name", "description", "instructions")}
            yield _Skill(SkillEntry.model_construct(**known), folder)


def _inside(folder: Path, path: str) -> bytes | None:
    try:
        file = (folder / path).resolve()
        return file.read_bytes() if file.is_relative_to(folder) and file.is_file() else None
    except (OSError, ValueError, RuntimeError):
        return None


def _files_in(folder: Path) -> Iterator[str]:
    paths = (file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file())
    shown = (path for path in paths if not any(part.startswith(".") for part in path.parts))
    own = in_any_case(folder, skill_folders.FILE).name
    return (name for name in map(Path.as_posix, shown) if name != own)
