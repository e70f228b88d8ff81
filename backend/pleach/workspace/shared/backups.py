"""What a step replaced or removed in a shared workspace, which is kept so that it can be undone.

A backup is a folder in the run's own. Its `files` holds the old versions under their real names,
and its `index.json`, which is written last, says what the step left in their place.
"""

import json
import os
import stat
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pleach.engine.events import ProjectChanged
from pleach.store.blobs import write_whole
from pleach.store.fsync import sync
from pleach.workspace.files.clone import link_or_copy
from pleach.workspace.files.paths import classify, folders_of, is_git_metadata
from pleach.workspace.files.stack import Found, Stack
from pleach.workspace.git.objects import EMPTY_TREE, Entry
from pleach.workspace.project import Project
from pleach.workspace.publication.journal import Versions
from pleach.workspace.snapshots.tracked_files import ignored_among
from pleach_sandbox.folders import remove_tree

LARGEST_IN_A_DIFF = 32_000_000

Folders = Mapping[str, tuple[int | None, int | None]]
"""For each folder, its permissions before and after. None where it did not exist."""


def stamp_of(found: Found | os.stat_result | None) -> list[int] | None:
    """Tells whether a file has been written since, without reading what may be gigabytes."""
    if found is None:
        return None
    status = found if isinstance(found, os.stat_result) else found.stat(follow_symlinks=False)
    return [status.st_size, status.st_mtime_ns, stat.S_IMODE(status.st_mode)]


@dataclass(frozen=True)
class Backup:
    """The old versions of the files that one step changed, and what it left in their place."""

    folder: Path
    step: str
    trees: tuple[str, str]
    """Before and after, with only those of the changed files that belong in a diff."""
    doubtful: bool
    stamps: Mapping[str, list[int] | None]
    """Of every file that the step changed, as it left it. None if it removed it."""
    replaced: Collection[str]
    """Those that were there before."""
    folders: Folders

    @classmethod
    def read(cls, index: Path) -> "Backup":
        return cls(index.parent, **json.loads(index.read_bytes()))

    @property
    def files(self) -> Path:
        return self.folder / "files"

    @property
    def event(self) -> ProjectChanged:
        node = self.step.rpartition(".")[0]
        return ProjectChanged(node, self.step, *self.trees, self.doubtful, self.folder.name)

    def save(self) -> None:
        index = {name: value for name, value in vars(self).items() if name != "folder"}
        write_whole(self.folder / "index.json", json.dumps(index).encode())

    def drop_what_tools_remake(self) -> None:
        """Old caches and dependencies would pile up, under a workflow that runs every night."""
        old = Stack([self.files])
        kept = {p: stamp for p, stamp in self.stamps.items() if classify(p, old.find)[0] == "file"}
        if dropped := self.stamps.keys() - kept.keys():
            replace(self, stamps=kept, replaced=sorted({*self.replaced} - dropped)).save()
            for path in dropped.intersection(self.replaced):
                (self.files / path).unlink(missing_ok=True)


def backups_since(project: Project, moment: int) -> list[Backup]:
    """Of every run. `moment` is in nanoseconds, as their names are."""
    indexes = project.store.glob("runs/*/backups/*/index.json")
    return [
        Backup.read(i) for i in indexes if i.parent.name.isdigit() and int(i.parent.name) > moment
    ]


class Backups:
    """The backups that the steps of one run have made."""

    def __init__(self, project: Project, run: str) -> None:
        self._project = project
        self.folder = project.store / "runs" / run / "backups"

    def all(self, besides: Collection[str] = ()) -> dict[str, Backup]:
        """By name, oldest first."""
        indexes = sorted(
            i for i in self.folder.glob("*/index.json") if i.parent.name not in besides
        )
        return {index.parent.name: Backup.read(index) for index in indexes}

    def add_unless_caches(
        self,
        step: str,
        versions: Versions,
        folders: Folders,
        views: tuple[Stack, Stack],
        doubtful: bool = False,
        in_the_diff: bool = True,
    ) -> Backup | None:
        """None if only caches are written, as when tests run, which is no change to the project.

        `views` are the project before and after.
        """
        written = [path for path, (_, new) in versions.items() if new]
        changed = [path for path, (old, new) in folders.items() if old != new]
        kinds = (classify(path, views[1].find)[0] for path in (*written, *changed))
        only_caches = len(written) == len(versions) and all(kind == "cache" for kind in kinds)
        if only_caches and not any(old for old, _ in versions.values()):
            return None
        paths = _in_the_diff(self._project, versions, *views) if in_the_diff else ()
        shown = {path: versions[path] for path in paths}
        # A file that Git does not ignore is the user's, whatever its folder is called.
        if only_caches and not any(old for old, _ in shown.values()):
            return None
        return self._add(step, versions, folders, _trees(self._project, shown), doubtful)

    def _add(
        self,
        step: str,
        versions: Versions,
        folders: Folders,
        trees: tuple[str, str],
        doubtful: bool,
    ) -> Backup:
        """The old versions are linked where they can be, so nothing may write to them in place."""
        stamps = {path: stamp_of(new) for path, (_, new) in versions.items()}
        olds = {path: old for path, (old, _) in versions.items() if old}
        folder = self.folder / str(time.time_ns())
        backup = Backup(folder, step, trees, doubtful, stamps, [*olds], folders)
        try:
            backup.files.mkdir(parents=True)
            for path, old in olds.items():
                os.makedirs((backup.files / path).parent, exist_ok=True)
                link_or_copy(Path(old), backup.files / path)
            backup.save()
            places = {backup.files / each for path in olds for each in folders_of(path)}
            sync([*places, backup.files, folder, self.folder, self.folder.parent])
        except BaseException:
            remove_tree(folder)
            raise
        return backup


def _in_the_diff(
    project: Project, versions: Versions, before: Stack, after: Stack
) -> Iterator[str]:
    """Not what Git ignores, before the step or after it, since that may be a secret."""
    paths = {path for path in versions if not is_git_metadata(path)}
    ignored = ignored_among(project, after, paths)
    if any(path.rpartition("/")[2] == ".gitignore" for path in paths):
        ignored |= ignored_among(project, before, paths)
    if project.git and any(versions[path][0] for path in ignored):
        ignored -= {*project.git.fields("ls-files", "-z")}
    for path in paths - ignored:
        sizes = (side.stat(follow_symlinks=False).st_size for side in versions[path] if side)
        if max(sizes) <= LARGEST_IN_A_DIFF:
            yield path


def _trees(project: Project, versions: Versions) -> tuple[str, str]:
    def tree(side: int) -> str:
        found = {path: sides[side] for path, sides in versions.items()}
        entries: dict[str, Entry | None] = {
            path: project.objects.add_file(file.path) for path, file in found.items() if file
        }
        return project.objects.edited(EMPTY_TREE, entries)

    return tree(0), tree(1)
