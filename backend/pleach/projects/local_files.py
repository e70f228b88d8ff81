"""The local files that a workflow uses, found by reading them and running nothing."""

import ast
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pleach.graph.reach import handlers_of
from pleach.graph.schema.nodes import ShellNode
from pleach.graph.schema.workflow import AnyNode, Graph, SubworkflowNode, with_inner_nodes
from pleach.workspace.files.paths import DEPENDENCIES

_SCRIPTS = (".py", ".sh", ".bash", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".awk")
Command = str | Sequence[str]


@dataclass
class LocalFiles:
    """The workflows, code and other files that one workflow has been found to depend on."""

    homes: tuple[Path, ...]
    """The folders whose files count as the workflow's own."""
    workflows: list[Path] = field(default_factory=list)
    code: list[Path] = field(default_factory=list)
    """Scripts and modules."""
    named: list[Path] = field(default_factory=list)
    """The other files and folders that commands mention."""
    modules: set[str] = field(default_factory=set)
    """What the code imports from elsewhere, by first name."""

    def add_module(self, name: str, places: Sequence[Path]) -> None:
        files = _files_of(name, places)
        self.modules |= set() if files else {name.partition(".")[0]}
        self._add_code(files, places)

    def add_command(self, command: Command, cwd: Path) -> None:
        words = list(_words(command))
        for before, word in zip(["", *words], words, strict=False):
            path = Path(os.path.normpath(cwd / word))
            if before == "-m" and re.fullmatch(r"\w+(\.\w+)*", word):
                self._add_code(_files_of(f"{word}.__main__", [cwd]), [cwd])
            elif os.path.exists(path) and self._is_own(path) and path not in self.homes:
                if _is_script(path):
                    self._add_code([path], [path.parent, cwd])
                elif path not in self.named:
                    self.named.append(path)

    def _add_code(self, files: list[Path], places: Sequence[Path]) -> None:
        queue = list(files)
        for file in queue:
            if file in self.code:
                continue
            self.code.append(file)
            for level, names in _imports(file) if file.suffix == ".py" else ():
                within = file.parents[level - 1 : level] if level else places
                found = [each for name in names for each in _files_of(name, within)]
                queue += found
                if not level and not found:
                    self.modules.add(names[0].partition(".")[0])

    def _is_own(self, path: Path) -> bool:
        inside = (path.relative_to(home) for home in self.homes if path.is_relative_to(home))
        return any(not set(each.parts) & set(DEPENDENCIES) for each in inside)


def used_on_the_host(graph: Graph, file: Path, root: Path) -> LocalFiles:
    """A workflow's subworkflows, and the code of its handlers and MCP servers."""
    found = LocalFiles((root, file.parent), [file])
    for own, folder in graphs_in(graph, file.parent):
        for server in own.mcp_servers.values():
            for command in (server.command or (), server.args):
                found.add_command(command, folder / (server.cwd or "."))
        for node in _nodes(own):
            # One that is written out in full may only remember where it came from.
            if isinstance(node, SubworkflowNode) and os.path.isfile(folder / (node.file or "")):
                found.workflows.append(Path(os.path.normpath(folder / str(node.file))))
            for module in (handler.partition(":")[0] for handler in handlers_of(node)):
                found.add_module(module, [folder, root])
    return found


def used_in_the_sandbox(graph: Graph, root: Path, more: Sequence[str | None] = ()) -> LocalFiles:
    """The files that a workflow's commands name, and those that the commands in `more` do."""
    found = LocalFiles((root,))
    for command in more:
        found.add_command(command or "", root)
    for own, _ in graphs_in(graph, root):
        for command in (own.check, own.setup, own.services):
            found.add_command(command or "", root)
        for node in _nodes(own):
            found.add_command(node.check_command or "", root)
            if isinstance(node, ShellNode):
                found.add_command(node.command, root / (node.cwd or "."))
    return found


def graphs_in(graph: Graph, folder: Path) -> Iterator[tuple[Graph, Path]]:
    """The graph and its subworkflows, each with the folder of its file."""
    yield graph, folder
    for node in _nodes(graph):
        if isinstance(node, SubworkflowNode):
            inner = Path(os.path.normpath(folder / (node.file or "_"))).parent
            yield from graphs_in(node.graph, inner)


def _nodes(graph: Graph) -> Iterator[AnyNode]:
    return (node for top in graph.nodes for node in with_inner_nodes(top))


def _files_of(module: str, places: Sequence[Path]) -> list[Path]:
    """The files of a module and of the packages above it, in the first place that has any."""
    parts = module.split(".")
    for place in places:
        stems = (place.joinpath(*parts[: n + 1]) for n in range(len(parts)))
        files = (file for stem in stems for file in (Path(f"{stem}.py"), stem / "__init__.py"))
        if found := [file for file in files if os.path.isfile(file)]:
            return found
    return []


def _words(command: Command) -> Iterator[str]:
    """Every word that may name a file, even inside quotes. One that names none does no harm."""
    whole = [] if isinstance(command, str) else list(command)
    text = command if isinstance(command, str) else " ".join(command)
    with suppress(ValueError):
        whole = whole or shlex.split(text)
    yield from whole
    yield from filter(None, re.split(r"""[\s;&|()<>'"`=]+""", text))


def _is_script(path: Path) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return path.suffix in _SCRIPTS or file.read(2) == b"#!"
    return False


def _imports(file: Path) -> Iterator[tuple[int, list[str]]]:
    """For each import: how many dots it starts with, and the modules that it may mean."""
    try:
        tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, [alias.name]) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            prefix = f"{node.module}." if node.module else ""
            yield node.level, [f"{prefix}{alias.name}" for alias in node.names]
