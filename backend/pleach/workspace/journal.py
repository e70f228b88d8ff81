"""Writes to the user's project, and takes that back. Nothing else in Pleach does either.

Both versions of every file are saved first, so the writing can be finished or reversed after a
crash. Each file is swapped in whole.
"""

import hashlib
import json
import os
import shutil
import stat
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pleach.errors import PleachError, listed
from pleach.store.blobs import write_whole
from pleach.workspace.paths import folders_of
from pleach.workspace.stack import Found
from pleach_sandbox.folders import remove_tree

Side = Literal["before", "after"]
Versions = Mapping[str, tuple[Found | None, Found | None]]
"""For each path, the file that should be there now and the file to put there."""

_STAGED = ".pleach-staged"


class Journal:
    def __init__(self, folder: Path, project: Path) -> None:
        self._folder = folder
        self._project = project
        self._index = folder / "index.json"

    def exists(self) -> bool:
        return self._index.exists()

    def record(self, versions: Versions, summary: dict[str, Any]) -> None:
        """Refuses, and records nothing, if the project is not as `versions` expects."""
        remove_tree(self._folder)
        self._folder.mkdir(parents=True)
        paths = sorted(versions)
        for number, path in enumerate(paths):
            before, after = versions[path]
            if before:
                _copy(Path(before.path), self._saved("before", number))
            if after:
                _copy(Path(after.path), self._saved("after", number))
                _inherit_permissions(self._saved("after", number), self._saved("before", number))
        self._pending(paths, "before", "after")
        folders = {f for path in paths for f in folders_of(path) if (self._project / f).is_dir()}
        index = {"paths": paths, "folders": sorted(folders), "summary": summary}
        write_whole(self._index, json.dumps(index).encode())

    @property
    def summary(self) -> dict[str, Any]:
        return dict(json.loads(self._index.read_bytes())["summary"])

    def apply(self) -> list[str]:
        return self._swap("before", "after")

    def revert(self) -> list[str]:
        return self._swap("after", "before")

    def discard(self) -> None:
        self._index.unlink()
        remove_tree(self._folder)

    def _saved(self, side: Side, number: int) -> Path:
        return self._folder / f"{number}.{side}"

    def _swap(self, old: Side, new: Side) -> list[str]:
        index = json.loads(self._index.read_bytes())
        pending = self._pending(index["paths"], old, new)
        kept = set(index["folders"] if new == "before" else ())
        # Removals first, since a file may stand where a folder is needed, or the other way round.
        for path in (path for path, saved in pending.items() if saved is None):
            (self._project / path).unlink()
            for folder in reversed([folder for folder in folders_of(path) if folder not in kept]):
                if not any(other.startswith(f"{folder}/") for other in pending if pending[other]):
                    with suppress(OSError):
                        (self._project / folder).rmdir()
        for path, saved in pending.items():
            if saved is not None:
                self._put(saved, self._project / path)
        return list(index["paths"])

    def _put(self, saved: Path, target: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.is_dir() and not target.is_symlink():
            for folder, _, _ in os.walk(target, topdown=False):
                os.rmdir(folder)
        staged = target.with_name(_STAGED)
        staged.unlink(missing_ok=True)
        try:
            _copy(saved, staged)
            staged.replace(target)
        finally:
            staged.unlink(missing_ok=True)

    def _pending(self, paths: list[str], old: Side, new: Side) -> dict[str, Path | None]:
        """What is still to be written or (None) removed. Raises if anything is in the way."""
        pending: dict[str, Path | None] = {}
        blocked = []
        for number, path in enumerate(paths):
            found = None if self._blocker(path) else _fingerprint(self._project / path)
            wanted = _fingerprint(self._saved(new, number))
            if found != wanted:
                pending[path] = self._saved(new, number) if wanted else None
                if found != _fingerprint(self._saved(old, number)):
                    blocked.append(path)
        leaving = {path for path, saved in pending.items() if saved is None}
        for path in pending.keys() - leaving:
            blocked += sorted(self._obstacles(path) - leaving)
        if blocked:
            what = "were edited after they were published" if new == "before" else "are in the way"
            raise PleachError(
                f"nothing was written; these files {what}: {listed(dict.fromkeys(blocked))}",
                "move them aside or take back those edits, then try again",
            )
        return pending

    def _blocker(self, path: str) -> str | None:
        """A file or a link that stands where `path` needs a folder."""
        return next((f for f in folders_of(path) if _fingerprint(self._project / f)), None)

    def _obstacles(self, path: str) -> set[str]:
        if blocker := self._blocker(path):
            return {blocker}
        target = self._project / path
        inside = () if target.is_symlink() or not target.is_dir() else target.rglob("*")
        return {str(file.relative_to(self._project)) for file in inside if _fingerprint(file)}


def _fingerprint(path: Path) -> str | None:
    """What Git would see of a file. None for a folder, or for nothing."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return f"link {os.readlink(path)}"
    if not stat.S_ISREG(mode):
        return None if stat.S_ISDIR(mode) else "special"
    with path.open("rb") as file:
        return f"{mode & 0o100} {hashlib.file_digest(file, 'sha256').hexdigest()}"


def _copy(source: Path, target: Path) -> None:
    """Without its time, so that build tools and editors notice the change."""
    shutil.copyfile(source, target, follow_symlinks=False)
    if not source.is_symlink():
        with target.open("rb") as file:
            os.fsync(file.fileno())
        target.chmod(source.stat().st_mode & 0o777)


def _inherit_permissions(new: Path, old: Path) -> None:
    """A file that the user keeps private stays so: only the executable bit is carried over."""
    if not new.is_symlink() and not old.is_symlink() and old.exists():
        mode, executable = old.stat().st_mode & 0o777, new.stat().st_mode & 0o100
        if executable != mode & 0o100:
            mode = mode | (mode & 0o444) >> 2 | 0o100 if executable else mode & ~0o111
        new.chmod(mode)
