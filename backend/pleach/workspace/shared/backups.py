"""What a step replaced or removed in a shared workspace, which is kept so that it can be undone.

A backup is a folder in the run's own. Its `files` holds the old versions under their real names,
and its `index.json`, which is written last, says what the step left in their place.
"""

import json
import os
import stat
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from pleach.engine.events import ProjectChanged
from pleach.store.blobs import write_whole
from pleach.store.fsync import sync
from pleach.workspace.files.clone import link_or_copy
from pleach.workspace.files.paths import classify, folders_of
from pleach.workspace.files.stack import Found, Stack
from pleach.workspace.project import Project
from pleach.workspace.publication.journal import Versions
from pleach_sandbox.folders import remove_tree

Folders = Mapping[str, tuple[int | None, int | None]]
"""For each folder, its permissions before and after. None where it did not exist."""


def stamp_of(found: Found | None) -> list[int] | None:
    """Tells whether a file has been written since, without reading what may be gigabytes."""
    if found is None:
        return None
    status = found.stat(follow_symlinks=False)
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
        self.folder = project.store / "runs" / run / "backups"

    def all(self, besides: Collection[str] = ()) -> dict[str, Backup]:
        """By name, oldest first."""
        indexes = sorted(
            i for i in self.folder.glob("*/index.json") if i.parent.name not in besides
        )
        return {index.parent.name: Backup.read(index) for index in indexes}

    def add(
        self,
        step: str,
        versions: Versions,
        folders: Folders,
        trees: tuple[str, str],
        doubtful: bool = False,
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
