"""Freezes the project as the user has it. The first capture copies it; later ones, what changed."""

import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pygit2
from filelock import FileLock

from pleach.engine.events import Snapshot
from pleach.errors import InputError
from pleach.settings.folders import is_repository
from pleach.store.blobs import write_whole
from pleach.workspace.git import Git
from pleach.workspace.objects import EMPTY_TREE, Entry
from pleach.workspace.paths import join
from pleach.workspace.project import Project
from pleach.workspace.scan import Scan, Signature, scan

MAX_BYTES = 10_000_000_000

Progress = Callable[[int, int], None]
"""Told how many files have been copied, and how many there are to copy."""


@dataclass(frozen=True)
class Captured:
    snapshot: Snapshot
    left_out: list[str]


@dataclass(frozen=True)
class _Manifest:
    layer: str | None = None
    tree: str = EMPTY_TREE
    entries: dict[str, Signature] = field(default_factory=dict)
    tracked: list[str] = field(default_factory=list)


def unwatched(done: int, total: int) -> None: ...


def capture(project: Project, progress: Progress = unwatched) -> Captured:
    path = project.store / "base.json"
    with FileLock(path.with_suffix(".lock")):
        last, now = _read_manifest(path), scan(project.root, project.exclude)
        changed, gone = now.differences(last.entries)
        layer = last.layer
        if changed or gone or layer is None:
            _check_size(project, {name: now.entries[name].size for name in changed})
            layer = _copy(project, now, changed, gone, last.layer, progress)

        stack = project.layers.stack(layer)
        tracked = {name: found for name in _tracked(project, now) if (found := stack.file(name))}
        edits: dict[str, Entry | None] = dict.fromkeys(last.tracked - tracked.keys())
        for name in (tracked.keys() - last.tracked) | (tracked.keys() & changed):
            edits[name] = project.objects.add_file(tracked[name].path)
        tree = project.objects.edited(last.tree, edits)
        manifest = _Manifest(layer, tree, now.entries, list(tracked))
        write_whole(path, json.dumps(vars(manifest)).encode())
    commit = project.objects.commit(tree, [], "The project when the run started")
    return Captured(Snapshot(commit, layer), sorted(now.left_out))


def _read_manifest(path: Path) -> _Manifest:
    if not path.exists():
        return _Manifest()
    saved = json.loads(path.read_bytes())
    saved["entries"] = {name: Signature(*entry) for name, entry in saved["entries"].items()}
    return _Manifest(**saved)


def _check_size(project: Project, sizes: dict[str, int]) -> None:
    total, free = sum(sizes.values()), shutil.disk_usage(project.store).free
    if total <= min(MAX_BYTES, free):
        return
    by_top: Counter[str] = Counter()
    for path, size in sizes.items():
        by_top[path.partition("/")[0]] += size
    largest = ", ".join(f"`{top}` ({size / 1e9:.1f} GB)" for top, size in by_top.most_common(3))
    limit = "the limit is 10 GB" if total > MAX_BYTES else f"only {free / 1e9:.1f} GB is free"
    raise InputError(
        f"the project has {total / 1e9:.1f} GB to copy, and {limit}; the largest parts: {largest}",
        'leave out what steps do not need, with `exclude = ["big/"]` in pleach.toml',
    )


def _copy(
    project: Project,
    now: Scan,
    changed: list[str],
    gone: list[str],
    below: str | None,
    progress: Progress,
) -> str:
    now.settle()
    id, writer = project.layers.begin(project.layers.stack(below))
    try:
        for count, path in enumerate(changed, start=1):
            if now.entries[path].is_folder:
                writer.folder(path, now.entries[path].mode)
                continue
            try:
                writer.copy(path, project.root / path)
            except FileNotFoundError:
                del now.entries[path]
                gone.append(path)
            progress(count, len(changed))
        for path in gone:
            writer.remove(path)
    except BaseException:
        project.layers.discard(id)
        raise
    project.layers.seal(id, below)
    return id


def _tracked(project: Project, now: Scan) -> Iterator[str]:
    """What `git add -A` would leave in the index, with nested repositories as plain folders."""
    with tempfile.NamedTemporaryFile(dir=project.store) as rules:
        rules.write(project.ignore_rules)
        rules.flush()
        listing = ("ls-files", "-z", "--cached", "--others", f"--exclude-from={rules.name}")
        folders = [""]
        while folders:
            folder = folders.pop()
            own = None if folder else project.git
            git = own or Git.private(project.objects.folder, project.root / folder)
            names = git.fields(*listing, "--exclude-per-directory=.gitignore")
            for name in {*names, *(_index_of(project.root / folder) if folder else ())}:
                path = join(folder, name.rstrip("/"))
                if path in now.entries and not now.entries[path].is_folder:
                    yield path
                elif path in now.entries and is_repository(project.root / path):
                    folders.append(path)


def _index_of(nested: Path) -> list[str]:
    """Read in process, since an agent in a shared workspace may have made this repository."""
    with suppress(pygit2.GitError, UnicodeError):
        return [entry.path for entry in pygit2.Repository(nested).index]
    return []
