"""Chooses the files of the project that go into an export."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pleach.errors import InputError
from pleach.graph.schema.workflow import Graph, SubworkflowNode
from pleach.projects.local_files import used_in_the_sandbox, used_on_the_host
from pleach.settings.folders import PROJECT_FILE, home, in_any_case
from pleach.settings.schema import Settings
from pleach.workspace.files.paths import CACHES, DEPENDENCIES

_PRIVATE = re.compile(
    r"(?i)\.env(\.(?!example$|sample$|template$).*)?|.*\.env|\.(envrc|netrc|npmrc|pypirc|pgpass)"
    r"|\.git|\.git-credentials|\.ssh|\.aws"
)


@dataclass
class Gathered:
    """The project files that have been chosen for an export so far, and those passed over."""

    homes: tuple[Path, ...]
    files: dict[str, Path] = field(default_factory=dict)
    """By their paths in the export's project."""
    workflows: list[str] = field(default_factory=list)
    """The main one is first."""
    modules: set[str] = field(default_factory=set)
    """What its handlers and MCP servers import from elsewhere."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Each with the reason."""

    def name_of(self, path: Path) -> str | None:
        names = (path.relative_to(top).as_posix() for top in self.homes if path.is_relative_to(top))
        return next(names, None)

    def take(self, path: Path) -> str | None:
        """Adds a file to the export, or else returns the reason why it cannot go."""
        real = Path(os.path.realpath(path))
        top = next((top for top in self.homes if path.is_relative_to(top)), None)
        if top is None or not real.is_relative_to(top):
            return "it is outside the project"
        name = path.relative_to(top).as_posix()
        parts = (*name.split("/"), *real.relative_to(top).parts)
        if any(map(_PRIVATE.fullmatch, parts)) or real.is_relative_to(home()):
            return "it is the kind of file that holds secrets"
        if not path.is_file():
            return "it is not a plain file"
        if self.files.setdefault(name, path) != path:
            return f"{self.files[name]} would have the same place"
        return None

    def take_or_note(self, path: Path) -> None:
        if reason := self.take(path):
            self.left_out[self.name_of(path) or str(path)] = reason


def gather(
    root: Path, file: Path, graph: Graph, settings: Settings, included: Sequence[Path], out: Path
) -> Gathered:
    """Each keeps its path from the top of the project, or from a workflow that is outside it."""
    found = Gathered((root,) if file.is_relative_to(root) else (root, file.parent))
    host = used_on_the_host(graph, file, root)
    inside = used_in_the_sandbox(graph, root, (settings.check, settings.setup, settings.services))
    found.modules = host.modules
    _require_relative(graph)
    for path in dict.fromkeys(host.workflows):
        if reason := found.take(path):
            hint = "move it into the project, or name a folder that holds both with -C"
            raise InputError(f"cannot export the workflow {path}: {reason}", hint)
        found.workflows.append(str(found.name_of(path)))
    own_settings = in_any_case(root, PROJECT_FILE)
    for path in (*host.code, *inside.code, *filter(Path.exists, [own_settings])):
        found.take_or_note(path)
    if own_settings.name in found.files:
        found.files[PROJECT_FILE] = found.files.pop(own_settings.name)
    for path in included:
        _include(found, Path(os.path.normpath(path.parent.resolve() / path.name)), out)
    # Data is never taken unasked: it may be large, private, or only an earlier run's output.
    for path in (*host.named, *inside.named):
        name = found.name_of(path) or str(path)
        if not any(f"{each}/".startswith(f"{name}/") for each in found.files):
            private = _PRIVATE.fullmatch(path.name)
            advice = "it may hold secrets" if private else "add it with --include if it is needed"
            found.left_out.setdefault(name, f"a command names it; {advice}")
    return found


def _require_relative(graph: Graph) -> None:
    for _, node in graph.walk():
        if isinstance(node, SubworkflowNode) and os.path.isabs(node.file or ""):
            cause = f"`{node.id}` names its workflow by a path that only this machine has"
            raise InputError(cause, "write the path from the folder of the file that names it")


def _include(found: Gathered, path: Path, out: Path) -> None:
    if path.is_dir() and found.name_of(path.resolve()):
        for each in _within(path, out):
            found.take_or_note(each)
    elif reason := found.take(path) if path.exists() else "there is no such file":
        raise InputError(f"cannot include {path}: {reason}", "leave that --include out")


def _within(top: Path, out: Path) -> Iterator[Path]:
    for folder, children, names in os.walk(top):
        kept = (Path(folder, c) for c in children if c not in (".git", *DEPENDENCIES, *CACHES))
        folders = sorted(path for path in kept if path != out)
        children[:] = [path.name for path in folders]
        yield from (path for path in folders if path.is_symlink())
        yield from (Path(folder, name) for name in sorted(names))
