"""Moves what a step wrote on an overlay of the user's folder into that folder.

The cost follows the number of files that changed. Files are linked and not copied where one disk
holds both, and each takes its place in one rename. What they replace goes into a backup first.
The layer stays whole meanwhile, so after a crash it is simply written back again.

A journal does not do for this: it hashes and copies each file several times, and it drops times,
permissions and empty folders, on which the next command relies.
"""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pleach.store.fsync import sync
from pleach.workspace.files.atomic_swap import STAGED
from pleach.workspace.files.birth_time import birth_time
from pleach.workspace.files.clone import link_or_copy
from pleach.workspace.files.paths import classify, join
from pleach.workspace.files.stack import Found, Stack, alike, is_folder, make_readable
from pleach.workspace.project import Project
from pleach.workspace.shared.backups import Backup, Backups

_SYNCS_AT_ONCE = 16
_OVERLAY_LAG = 2 * 10**9
"""For this many nanoseconds after a real file has changed, a step may still see the old one."""


@dataclass
class WriteBack:
    """The moves that bring one overlay's changes into the project, and the clashes found."""

    project: Project
    layer: Path
    started: int = sys.maxsize
    """When the step did, in nanoseconds. A real file that is newer was changed by someone else."""
    files: dict[str, tuple[Found | None, Found | None]] = field(default_factory=dict)
    folders: dict[str, tuple[int | None, int | None]] = field(default_factory=dict)
    """Each before those inside it."""
    outrun: dict[str, Found | None] = field(default_factory=dict)
    """The step's version of each path that someone else wrote later, and which so stays."""
    overwritten: list[str] = field(default_factory=list)
    """Where someone else wrote while the step ran, and the step later."""
    raced: set[str] = field(default_factory=set)
    """Of those two, the project's own files that the step wrote without seeing the other write."""
    _touched: dict[str, Found] = field(default_factory=dict)

    def plan(self, appends: Mapping[str, int] = {}) -> None:
        """`appends` has the size of each file at the moment when the step began to append to it."""
        self._opened = make_readable(self.layer)
        self._live = Stack([self.project.root])
        self._view = self._live.under(self.layer)
        self._appends = appends
        self._compare("")

    def back_up(self, backups: Backups, step: str, in_the_diff: bool = True) -> Backup | None:
        """None if only caches are written, as when tests run, which is no change to the project."""
        # A backup tells a resume that the layer is whole, and the next step builds on the files.
        _sync_together([self.layer / path for path in self._own() if self.files[path][1]])
        views = self._live, self._view
        return backups.add_unless_caches(step, self.files, self.folders, views, False, in_the_diff)

    def apply(self) -> None:
        root = self.project.root
        for path, (old, _) in self.folders.items():
            if old is not None and ~old & stat.S_IRWXU:
                os.chmod(root / path, old | stat.S_IRWXU)
        # Removals first, since a file may stand where a folder is needed, or the other way round.
        for path, (_, after) in self.files.items():
            if after is None and self._is_as_planned(path):
                (root / path).unlink(missing_ok=True)
        for path, (_, new) in reversed(self.folders.items()):
            if new is None:
                with suppress(OSError):  # It holds something that stays.
                    (root / path).rmdir()
        for path, (old, _) in self.folders.items():
            if old is None:
                (root / path).mkdir(exist_ok=True)
        for path, (_, after) in self.files.items():
            if after and self._is_as_planned(path):
                _put(Path(after), root / path)
        for path, found in self._touched.items():
            os.utime(root / path, ns=(found.stat().st_atime_ns, found.stat().st_mtime_ns))
        for path, (old, new) in reversed(self.folders.items()):
            if new is not None and (new != old or ~new & stat.S_IRWXU):
                os.chmod(root / path, new)
        _sync_together([*{(root / path).parent for path in self._own()}])

    def _own(self) -> list[str]:
        """Tools remake caches and dependencies, which are far more than the project's files."""
        return [path for path in self.files if self._kind(path) == "file"]

    def _is_as_planned(self, path: str) -> bool:
        """A large backup takes minutes, and a file that is saved meanwhile is not in it."""
        old, new = self.files[path]
        try:
            now = (self.project.root / path).lstat()
        except (FileNotFoundError, NotADirectoryError):
            return True
        if old and _version(now) == _version(old.stat(follow_symlinks=False)):
            return True
        self.outrun[path] = new
        return False

    def _compare(self, folder: str) -> None:
        before, after = self._live.children(folder), self._view.children(folder)
        for name in sorted(before.keys() | after.keys()):
            path, old, new = join(folder, name), before.get(name), after.get(name)
            if name == STAGED or (old and new and old.path == new.path):
                continue
            if is_folder(old) != is_folder(new) and new and any(self._newer_at(path)):
                self.outrun[path] = new
                continue
            was, now = (None if is_folder(found) else found for found in (old, new))
            if was or now:
                self._compare_file(path, was, now)
            if is_folder(old) or is_folder(new):
                mode_before, mode_now = map(_folder_mode, (old, new))
                self.folders[path] = mode_before, self._opened.get(f"{self.layer}/{path}", mode_now)
                self._compare(path)

    def _compare_file(self, path: str, old: Found | None, new: Found | None) -> None:
        contested = old and self._is_newer(old) and not self._is_cache(path)
        if old and new and contested and (joined := self._with_both_appended(path, old, new)):
            new = joined
        elif new and is_unchanged(old, new):
            if not new.is_symlink():
                self._touched[path] = new
            return
        elif old and contested:
            seen_from = old.stat(follow_symlinks=False).st_ctime_ns + _OVERLAY_LAG
            if new and self._kind(path) == "file" and birth_time(Path(new)) < seen_from:
                self.raced.add(path)
            if new is None or _modified(old) > _modified(new):
                self.outrun[path] = new
                return
            self.overwritten.append(path)
        self.files[path] = old, new

    def _with_both_appended(self, path: str, old: Found, new: Found) -> Found | None:
        """The real file, followed by what the step added to its own copy."""
        size = self._appends.get(path)
        if size is None or old.is_symlink() or new.is_symlink():
            return None
        with open(old, "rb") as theirs, open(new, "rb") as ours:
            while size:
                start = ours.read(min(size, 1 << 20))
                if not start or theirs.read(len(start)) != start:
                    return None
                size -= len(start)
            draft = self.layer.with_name("appended")
            shutil.copy(old, draft)
            with draft.open("ab") as both:
                shutil.copyfileobj(ours, both)
        draft.replace(new)
        return Stack([Path(new).parent]).file(new.name)

    def _newer_at(self, path: str) -> Iterator[str]:
        files = ((inner, self._live.file(inner)) for inner in self._live.files(path))
        return (inner for inner, found in files if found and self._is_newer(found))

    def _is_newer(self, found: Found) -> bool:
        status = found.stat(follow_symlinks=False)
        # Being linked into a backup, by a try that a crash cut short, is no change to a file.
        return (status.st_mtime_ns if status.st_nlink > 1 else status.st_ctime_ns) > self.started

    def _kind(self, path: str) -> str:
        return classify(path, self._view.find)[0]

    def _is_cache(self, path: str) -> bool:
        return self._kind(path) == "cache"


def _sync_together(paths: list[Path]) -> None:
    """A disk commits the requests of many threads at once."""
    with ThreadPoolExecutor(_SYNCS_AT_ONCE) as pool:
        list(pool.map(sync, ([path] for path in paths)))


def _put(source: Path, target: Path) -> None:
    if sys.platform == "linux" and not source.is_symlink():
        with suppress(OSError):  # The overlay's own mark, which means nothing outside it.
            os.removexattr(source, "user.overlay.origin")
    staged = target.with_name(STAGED)
    staged.unlink(missing_ok=True)
    link_or_copy(source, staged)
    staged.replace(target)


def is_unchanged(old: Found | None, new: Found | None) -> bool:
    return alike(old, new) and (old and _mode(old)) == (new and _mode(new))


def _folder_mode(found: Found | None) -> int | None:
    return _mode(found) if found and is_folder(found) else None


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _mode(found: Found) -> int:
    return stat.S_IMODE(found.stat(follow_symlinks=False).st_mode)


def _modified(found: Found) -> int:
    return found.stat(follow_symlinks=False).st_mtime_ns
