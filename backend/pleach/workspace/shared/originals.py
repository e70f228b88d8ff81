"""What was at each path of a project just before a step wrote straight to it.

They wait in a folder of the run's until they become a backup. Its `files` has the old versions
under their real names. Its `notes` has a line of JSON for each path, written after that file.
"""

import json
import os
import stat
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pleach.store.blobs import write_whole
from pleach.store.fsync import sync
from pleach.workspace.files.clone import can_clone, clone, link_or_copy
from pleach.workspace.shared.backups import stamp_of
from pleach.workspace.shared.open_files import status_of
from pleach_sandbox.folders import remove_tree


class Note(NamedTuple):
    """What was at a path. With neither a stamp nor a mode, nothing was."""

    step: str
    stamp: list[int] | None = None
    """Of a file."""
    mode: int | None = None
    """Of a folder."""
    in_bulk: bool = False
    """Nothing was about to write to it, so it has changed only if its stamp has."""


class Originals:
    """The old versions that one run holds. They are on disk, and outlive a crash."""

    def __init__(self, root: Path, folder: Path) -> None:
        self._root, self.folder, self._log = root, folder, folder / "notes"
        self.files = folder / "files"
        self.notes: dict[str, Note] = {}
        self.whole: set[str] = set()
        """Places in which every path has a note, so that any other is new."""
        for line in self._log.read_bytes().splitlines() if self._log.exists() else ():
            with suppress(ValueError):  # A crash has cut it short.
                path, *note = json.loads(line)
                self.notes.update({path: Note(*note)}) if note else self.whole.add(path)

    def keep(self, path: str, step: str, in_place: bool, most: float) -> None:
        """Call it just before the path is written `in_place`, or else removed or replaced.

        A file of more than `most` bytes is copied only where the disk can clone it.
        """

        def save(live: Path, kept: Path) -> None:
            status = live.lstat()
            if status.st_size > most and not can_clone(live, self.folder):
                _link(live, kept)
            elif in_place or status.st_nlink > 1:  # It may be written through another name.
                self._copy(live, kept)
            else:
                link_or_copy(live, kept)

        live, kept = self._root / path, self.files / path
        if path not in self.notes:
            self._append({path: self._note(path, step, live, save)})
            sync([kept.parent, self._log] if self.notes[path].stamp else [])
        elif in_place and (now := status_of(live)) and (old := status_of(kept)):
            if os.path.samestat(now, old) and now.st_size <= most:
                self.unlink_from_project(path)
            self.notes[path] = self.notes[path]._replace(in_bulk=False)

    def keep_frozen(self, step: str, sources: Mapping[str, Path | None]) -> None:
        """From a capture, whose files never change."""
        paths = sources.keys() - self.notes.keys()
        self._append({path: self._note(path, step, sources[path], link_or_copy) for path in paths})

    def keep_whole(self, place: str, step: str, is_small: Mapping[str, bool]) -> None:
        """`is_small` has every path in the place. Large files are only linked."""
        notes = {
            path: self._note(path, step, self._root / path, clone if small else _link)
            for path, small in is_small.items()
            if path not in self.notes
        }
        self._append({path: note._replace(in_bulk=True) for path, note in notes.items()}, [place])

    def unlink_from_project(self, path: str) -> None:
        """Puts a copy in the place of an old version that is a hard link."""
        self._copy(self.files / path, self.files / path)

    def forget(self, paths: Collection[str]) -> None:
        dropped = [path for path in paths if (note := self.notes.pop(path, None)) and note.stamp]
        self.whole = set()
        if not self.notes:
            self._log.unlink(missing_ok=True)
            remove_tree(self.folder)
        elif paths:
            write_whole(self._log, _lines(self.notes))
            for path in dropped:
                with suppress(OSError):
                    (self.files / path).unlink()
                    os.removedirs((self.files / path).parent)

    def _copy(self, source: Path, target: Path) -> None:
        (draft := self.folder / "draft").unlink(missing_ok=True)
        clone(source, draft)
        sync([draft])
        draft.replace(target)

    def _note(
        self, path: str, step: str, source: Path | None, save: Callable[[Path, Path], None]
    ) -> Note:
        if not (source and (status := status_of(source))):
            return Note(step)
        if stat.S_ISDIR(status.st_mode):
            return Note(step, mode=stat.S_IMODE(status.st_mode))
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            return Note(step)
        with suppress(OSError):  # With no old version, a change to the file is still reported.
            (kept := self.files / path).parent.mkdir(parents=True, exist_ok=True)
            kept.unlink(missing_ok=True)  # A crash may have left one with no note.
            save(source, kept)
        return Note(step, stamp_of(status))

    def _append(self, notes: dict[str, Note], whole: Collection[str] = ()) -> None:
        if notes or whole:
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._log.open("ab") as log:
                log.write(_lines(notes) + _lines(dict.fromkeys(whole, ())))
        self.notes |= notes
        self.whole.update(whole)


def _link(source: Path, target: Path) -> None:
    os.link(source, target, follow_symlinks=False)


def _lines(notes: Mapping[str, Sequence[object]]) -> bytes:
    return "".join(f"{json.dumps([path, *note])}\n" for path, note in notes.items()).encode()
