"""Finds the changes that a person should look at before they reach their machine."""

import filecmp
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from pathspec import GitIgnoreSpec

from pleach.engine.events import Snapshot
from pleach.errors import listed
from pleach.settings.masks import MASK
from pleach.settings.redactor import Redactor
from pleach.settings.secret_values import TOKEN
from pleach.workspace.files.stack import Found
from pleach.workspace.project import Project
from pleach.workspace.publication.journal import Versions

_RUN_UNASKED = (
    *(".envrc", ".mcp.json", "mise.toml", ".mise.toml", ".exrc", ".nvim.lua", ".dir-locals.el"),
    *("**/.vscode/tasks.json", "**/.vscode/settings.json", "**/.vscode/mcp.json"),
    *("**/.zed/tasks.json", "**/.cursor/mcp.json", "**/.claude/settings*.json", "*.code-workspace"),
    *("**/.idea/runConfigurations/", "**/.idea/workspace.xml", "**/.idea/startup.xml"),
    *(".husky/", ".githooks/", ".pre-commit-config.yaml", "lefthook*.yml", ".devcontainer/"),
)
LIKELY_SECRET = re.compile(
    rb"-----BEGIN (?:[A-Z]+ )*PRIVATE KEY(?: BLOCK)?-----(?:\s|\\n)*[^\n]{0,64}"
    + f"|{TOKEN}".encode()
)
_LARGEST_SETTINGS = 1_000_000


def concerns(
    project: Project, tracked: Versions, ignored: Versions, redact: Redactor
) -> Iterator[str]:
    risky = GitIgnoreSpec.from_lines([*_RUN_UNASKED, *_hook_folder(project)])
    for path, (before, after) in sorted({**tracked, **ignored}.items()):
        if after and risky.match_file(path):
            yield f"`{path}` can run code on your machine without asking"
        elif path in tracked or _size(after) <= _LARGEST_SETTINGS:
            yield from _leaks(path, _content(before), _content(after), path in tracked, redact)


def exposures(
    project: Project, base: Snapshot, result: Snapshot, tracked: Versions
) -> Iterator[str]:
    """Moving a folder can carry one of the user's ignored files out from under its rule."""
    was, will_be = project.stack(base), project.stack(result)
    removed: dict[int, dict[str, Found]] = defaultdict(dict)
    for path in project.layers.ignored_changes(result.layer):
        if (old := was.file(path)) and not will_be.file(path) and (size := _size(old)):
            removed[size][path] = old
    for path, (_, new) in sorted(tracked.items()):
        for source, old in removed[_size(new)].items():
            if new and filecmp.cmp(old.path, new.path, shallow=False):
                yield f"`{path}` is your ignored `{source}`, and Git would now track it"
                break


def _size(found: Found | None) -> int:
    return found.stat().st_size if found and found.is_file(follow_symlinks=False) else 0


def _content(found: Found | None) -> bytes:
    return Path(found.path).read_bytes() if found and _size(found) else b""


def _leaks(
    path: str, before: bytes, after: bytes, is_tracked: bool, redact: Redactor
) -> Iterator[str]:
    """A mask is no leak, but it stands where something needs the real value, in any file."""
    old, new = before.decode(errors="replace"), after.decode(errors="replace")

    def added(find: Callable[[str], Iterable[object]]) -> set[object]:
        return found - {*find(old)} if (found := {*find(new)}) else found

    masks = redact.project
    if is_tracked and (ids := added(masks.ids_in)):
        sources = [at for at, texts in masks.files.items() if ids & masks.ids_in("\n".join(texts))]
        yield f"`{path}` holds a secret from {listed(sorted(sources))}"
    elif is_tracked and (
        added(redact.given_in) or {*LIKELY_SECRET.findall(after)} - {*LIKELY_SECRET.findall(before)}
    ):
        yield f"`{path}` seems to hold a private key or token"
    elif added(lambda text: MASK.findall(text.replace("\0", ""))):
        yield f"`{path}` holds the mask of a secret, in place of a value"


def _hook_folder(project: Project) -> list[str]:
    given = project.git and project.git.line("config", "--type=path", "core.hooksPath", ok=(0, 1))
    folder = (project.root / given).resolve() if given else None
    inside = folder and folder.is_relative_to(project.root)
    return [f"/{folder.relative_to(project.root)}/"] if folder and inside else []
