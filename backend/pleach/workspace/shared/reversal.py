"""Takes back what steps did in a shared workspace, or does it again in another clone."""

import os
import re
import stat
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from pleach.engine.events import ProjectChanged
from pleach.errors import PleachError, listed
from pleach.workspace.files.stack import Found, LayerWriter, Stack
from pleach.workspace.git.merge import replay
from pleach.workspace.git.objects import EMPTY_TREE, Entry
from pleach.workspace.project import Project
from pleach.workspace.publication.journal import Versions
from pleach.workspace.shared.backups import Backup, stamp_of


class Draft:
    """The project's files with changes made to them, none of which is written to it yet."""

    def __init__(self, project: Project, scratch: Path) -> None:
        self._objects, self._scratch = project.objects, scratch
        self._live = Stack([project.root])
        self.files: dict[str, Found | None] = {}
        self.stayed: dict[str, Path | None] = {}
        """Files outside the diff that have changed since, and where the old version of each is."""

    @property
    def versions(self) -> Versions:
        return {path: (self._live.file(path), found) for path, found in self.files.items()}

    def merge(
        self, before: str, after: str, like: Stack | None = None, besides: Collection[str] = ()
    ) -> list[str]:
        """Makes the change between two trees, or returns the paths that conflict with it.

        `like` has files to take permissions from.
        """
        objects = self._objects
        changes = [each for each in objects.changes(before, after) if each.path not in besides]
        files = ((change.path, self._file(change.path)) for change in changes)
        sides: list[dict[str, Entry | None]] = [
            {change.path: change.before for change in changes},
            {change.path: change.after for change in changes},
            {path: objects.add_file(found.path) for path, found in files if found},
        ]
        old, new, onto = (objects.edited(EMPTY_TREE, side) for side in sides)
        merged = replay(objects, old, new, onto)
        if not merged.clean:
            return merged.conflicts or [change.path for change in changes]
        writer = LayerWriter(Path(tempfile.mkdtemp(dir=self._scratch)), Stack([]))
        results = list(objects.changes(onto, merged.tree))
        for path, _, entry in results:
            if entry:
                model = self._file(path) or (like.file(path) if like else None)
                writer.write(path, objects.read(entry), entry.mode, model)
        written = Stack([writer.root])
        self.files |= {change.path: written.file(change.path) for change in results}
        return []

    def take_back(self, change: ProjectChanged, backup: Backup | None) -> None:
        """A run that was restored, or stored by an earlier release, has only the trees."""
        old = Stack([backup.files] if backup else [])
        stamps = backup.stamps if backup else {}
        as_left = {path for path in stamps if stamp_of(self._file(path)) == stamps[path]}
        staying = self._databases_with_a_log(stamps)
        if conflicts := self.merge(change.after, change.before, old, staying):
            cause = f"nothing was undone: {listed(conflicts)} changed since the run"
            raise PleachError(cause, "take back those edits, then undo again")
        merged = {each.path for each in self._objects.changes(change.before, change.after)}
        for path in stamps:
            if path in staying:
                self.stayed[path] = Path(found) if (found := old.file(path)) else None
            elif path in as_left or (path not in merged and not self._file(path)):
                self.files[path] = old.file(path)
            elif path not in merged and stamp_of(self._file(path)) != stamp_of(old.file(path)):
                self.stayed[path] = Path(found) if (found := old.file(path)) else None

    def _databases_with_a_log(self, paths: Collection[str]) -> set[str]:
        """The files of SQLite databases that are in use, or were when the step began or ended.

        One of them from before the step, beside another from after, is a corrupt database.
        """
        staying = set[str]()
        for database in {re.sub(r"-(wal|shm|journal)$", "", path) for path in paths}:
            logs = f"{database}-wal", f"{database}-shm"
            has_a_log = any(log in paths or self._live.file(log) for log in logs)
            if has_a_log and self._live.file(database):
                staying |= {database, *logs, f"{database}-journal"}
        return staying

    def as_layer(self, also: Path) -> Path:
        """On top of the project, with what the layer `also` does besides."""
        others = dict(self._live.under(also).differences(self._live))
        writer = LayerWriter(Path(tempfile.mkdtemp(dir=self._scratch)), self._live)
        files = sorted((others | self.files).items())
        for path, found in files:
            if found:
                writer.share(path, found)
        for path, found in files:
            if not found:
                writer.remove(path)
        return writer.root

    def _file(self, path: str) -> Found | None:
        return self.files[path] if path in self.files else self._live.file(path)


@contextmanager
def draft_of(project: Project) -> Iterator[Draft]:
    with tempfile.TemporaryDirectory(dir=project.store) as scratch:
        yield Draft(project, Path(scratch))


@contextmanager
def opened_folders(root: Path, backups: Sequence[Backup]) -> Iterator[None]:
    """Lets an undo write in the folders that a step left read-only."""
    shut: dict[str, int] = {}
    for path in sorted({path for backup in backups for path in backup.folders}):
        with suppress(OSError):
            mode = (root / path).stat().st_mode
            if stat.S_ISDIR(mode) and ~mode & stat.S_IRWXU and _is_real(root / path):
                (root / path).chmod(mode | stat.S_IRWXU)
                shut[path] = mode
    try:
        yield
        # The undo has given these the permissions that they had before the run.
        undone = {p for each in backups for p, (old, new) in each.folders.items() if old != new}
        shut = {path: mode for path, mode in shut.items() if path not in undone}
    finally:
        for path, mode in reversed(shut.items()):
            if _is_real(root / path) and (root / path).is_dir():
                (root / path).chmod(mode)


def restore_folders_and_modes(
    root: Path, backups: Sequence[Backup], stayed: Mapping[str, object]
) -> None:
    """What a journal does not carry. The newest backup comes first."""
    for backup in backups:
        for path, (old, _) in reversed([*backup.folders.items()]):
            if old is None and _is_real(root / path):
                with suppress(OSError):  # The user has put something there.
                    (root / path).rmdir()
        for path, (old, new) in backup.folders.items():
            if old is None or not _is_real(folder := root / path):
                continue
            with suppress(FileNotFoundError, NotADirectoryError):
                if not folder.exists():
                    folder.mkdir()
                    folder.chmod(old)
                elif old != new and folder.is_dir():
                    folder.chmod(old)
        for path in {*backup.replaced}.difference(stayed):
            was, left, file = (
                (backup.files / path).lstat().st_mode,
                backup.stamps[path],
                root / path,
            )
            changed = stat.S_ISREG(was) and (not left or left[-1] != stat.S_IMODE(was))
            if changed and _is_real(file) and file.is_file():
                file.chmod(stat.S_IMODE(was))


def _is_real(path: Path) -> bool:
    """No link leads to it."""
    return os.path.realpath(path) == str(path)
