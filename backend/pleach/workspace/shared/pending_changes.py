"""Turns what a step has written on an overlay of the project into a backup, and events to log."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from pleach.engine.events import Problem, Warned
from pleach.errors import PleachError, listed
from pleach.workspace.files.checksums import booted
from pleach.workspace.project import Project
from pleach.workspace.shared.backups import Backups, backups_since
from pleach.workspace.shared.direct_writes import DirectWrites
from pleach.workspace.shared.write_back import WriteBack
from pleach_sandbox.folders import remove_tree


class Collision(PleachError):
    """Another step changed files while a command did, so none of the command's were written."""

    def __init__(self, paths: list[str], kept: Path) -> None:
        super().__init__(
            f"another step changed {listed(paths)} while this one did, so nothing was written",
            "order the steps with `needs` or `--jobs 1`, or mark this one `idempotent` to have it "
            f"run again by itself; what it wrote is in {kept / 'files'}",
        )
        self.kept = kept


@dataclass
class PendingChanges:
    """What one step has done and is not yet in a backup. It is on disk, and outlives a crash."""

    project: Project
    run: str
    step: str

    def __post_init__(self) -> None:
        self._scratch = self.project.scratch(f"{self.run}-{self.step}")
        self._backups = Backups(self.project, self.run)
        self.direct = DirectWrites.of(self.project, self.run)
        """Its `events` are this step's too, since they must be logged in one order."""
        self._started = self._scratch / "started"
        self.layer = self._scratch / "written"
        self.appends = self._scratch / "appends"

    @property
    def exist(self) -> bool:
        return self.layer.exists()

    def begin_layer(self) -> None:
        if not self.layer.exists():
            # So that each write-back is wholly before the step's start, or wholly after.
            with FileLock(self.project.publication_lock):
                self._started.touch()
            self.layer.mkdir()
            shutil.copymode(self.project.root, self.layer)
        self.appends.touch()

    def record(self, doubtful: bool = False, refuse_collision: bool = False) -> None:
        """`doubtful` is for after a crash, which may have been a power cut."""
        with FileLock(self.project.publication_lock):
            if doubtful and self.layer.exists() and self._may_be_damaged():
                cause = "the machine went down during this step, so its files were not written"
                self._warn(cause, f"they may be damaged, and are in {self._set_aside() / 'files'}")
            if self.layer.exists():
                if any(self.layer.iterdir()):
                    self._write_back(refuse_collision)
                self.drop()

    def drop(self) -> None:
        # Moved first, since a part of it would say that the rest was removed.
        remove_tree(spent := self._scratch / "spent")
        remove_tree(self.layer.rename(spent))
        self.appends.unlink(missing_ok=True)

    @property
    def _start(self) -> int:
        """A power cut may have taken the file that says."""
        return self._started.stat().st_mtime_ns if self._started.exists() else 0

    @property
    def _aside(self) -> Path:
        """Where the step's own versions go, if they cannot go into the project."""
        return self._backups.folder / f"{self.step}-{self._start}"

    def _set_aside(self) -> Path:
        self._aside.mkdir(parents=True, exist_ok=True)
        self.layer.rename(self._aside / "files")
        self.appends.unlink(missing_ok=True)
        return self._aside

    def _may_be_damaged(self) -> bool:
        """A layer is synced just before its backup is made, and the project is touched after."""
        if self._start > booted() * 1e9 or not any(self.layer.iterdir()):
            return False
        backups = self._backups.all().items()
        return not any(b.step == self.step and int(name) > self._start for name, b in backups)

    def _write_back(self, refuse_collision: bool) -> None:
        appends = dict(self._read_appends())
        self.appends.unlink(missing_ok=True)  # Or a second try would append the same again.
        writing = WriteBack(self.project, self.layer, self._start)
        writing.plan(appends)
        if refuse_collision and writing.raced:
            others = backups_since(self.project, self._start)
            if paths := sorted(writing.raced & {path for each in others for path in each.stamps}):
                raise Collision(paths, self._set_aside())
        with self.direct.making_way({*writing.files, *writing.folders}):
            if backup := writing.back_up(self._backups, self.step):
                self.direct.events.append(backup.event)
            writing.apply()
        if backup and writing.overwritten:
            cause = f"something else wrote {listed(writing.overwritten)} while this step did"
            self._warn(cause, f"the step's version stands, and the other is in {backup.files}")
        if writing.outrun:
            aside = self._aside / "files"
            for path, found in writing.outrun.items():
                if found:
                    (aside / path).parent.mkdir(parents=True, exist_ok=True)
                    os.rename(found, aside / path)
            cause = f"something else changed {listed(writing.outrun)} while this step ran"
            where = f", and the step's is in {aside}" if aside.exists() else ""
            self._warn(cause, f"that version stands{where}")

    def _read_appends(self) -> Iterator[tuple[str, int]]:
        """The earliest note of a file comes last."""
        notes = self.appends.read_bytes() if self.appends.exists() else b""
        for note in reversed(notes.split(b"\0")):
            size, _, path = note.partition(b" ")
            if size.isdigit():
                yield os.fsdecode(path).removeprefix(f"{self.project.root}/"), int(size)

    def _warn(self, cause: str, hint: str) -> None:
        node = self.step.rpartition(".")[0]
        self.direct.events.append(Warned(node, self.step, Problem(cause, hint)))
