"""Holds a bundle's Git objects apart from the store until they are known to be sound."""

import hashlib
import shutil
import sys
import unicodedata
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from pygit2.enums import FileMode

from pleach.errors import InputError, in_bytes
from pleach.integrations.bundles.archive import CHUNK, Reader
from pleach.integrations.bundles.manifest import is_safe_name
from pleach.workspace.files.paths import is_git_metadata
from pleach.workspace.git.objects import Objects
from pleach.workspace.snapshots.base import MAX_BYTES

_FILE_MODES = (FileMode.BLOB, FileMode.BLOB_EXECUTABLE, FileMode.LINK)
_BLOCK = 4096
"""What even an empty file or folder is taken to cost."""


class Quarantine:
    """A temporary place for a bundle's Git objects, from which they are released once checked."""

    def __init__(self, reader: Reader, folder: Path) -> None:
        self.objects = Objects(folder)
        self._kinds: dict[str, str] = {}
        self._sizes: dict[str, int] = {}
        self._laid_out: dict[str, int] = {}
        self._needed: set[str] = set()
        self._room = min(MAX_BYTES, shutil.disk_usage(folder).free)
        for id in reader.manifest.objects:
            self._take(reader, id)

    def check(self, commits: Iterable[str], others: Iterable[str]) -> None:
        """Refuses objects that are not sound. `others` may be commits or trees."""
        if any(self._kinds[id] != "commit" for id in commits):
            raise ValueError("a snapshot names something other than a commit")
        done = self.objects.git.attempt("fsck", "--no-dangling", "--no-progress")
        if done.returncode:
            raise ValueError((done.stderr + done.stdout).decode(errors="replace"))
        self._needed = self.objects.reachable([*commits, *others])
        for id in self._needed:
            if self._kinds[id] == "tree":
                self._size_of(id)

    def cost(self, before: str, after: str) -> int:
        """About what a layer takes that turns one commit into the other."""
        changes = self.objects.changes(before, after)
        return sum(self._sizes[change.after.id] for change in changes if change.after)

    def release(self, into: Objects) -> None:
        # Commits last, so that a crash leaves none without its files.
        for id in sorted(self._needed, key=lambda id: self._kinds[id] == "commit"):
            if not (file := into.file_of(id)).exists():
                file.parent.mkdir(exist_ok=True)
                self.objects.file_of(id).replace(file)

    def _take(self, reader: Reader, id: str) -> None:
        digest, size, header = hashlib.sha1(usedforsecurity=False), 0, b""
        for chunk in _inflated(reader, f"objects/{id}"):
            digest.update(chunk)
            size, header = size + len(chunk), (header + chunk[:8])[:8]
            require_room(size, MAX_BYTES)
        if digest.hexdigest() != id:
            raise ValueError(f"the Git object {id[:12]} does not match its hash")
        self._kinds[id], self._sizes[id] = header.partition(b" ")[0].decode(), size
        if not (file := self.objects.file_of(id)).exists():
            require_room(reader.size(f"objects/{id}"), self._room)
            self._room -= reader.size(f"objects/{id}")
            file.parent.mkdir(exist_ok=True)
            with reader.open(f"objects/{id}") as member, file.open("xb") as copy:
                shutil.copyfileobj(member, copy, CHUNK)

    def _size_of(self, tree: str) -> int:
        """A tree's size as files on a disk, which can be vast if its subtrees repeat each other."""
        if tree not in self._laid_out:
            entries, total = self.objects.children(tree), 0
            _require_distinct(entries)
            for name, entry in entries.items():
                is_file = entry.mode in _FILE_MODES and self._kinds[entry.id] == "blob"
                if not is_safe_name(name) or is_git_metadata(name) or is_file == entry.is_tree:
                    raise ValueError(f"{name!r} cannot be among a project's files")
                total += _BLOCK + (self._sizes[entry.id] if is_file else self._size_of(entry.id))
            require_room(total, 2 * MAX_BYTES)
            self._laid_out[tree] = total
        return self._laid_out[tree]


def require_room(needed: int, room: int) -> None:
    if needed > room:
        raise InputError(
            f"nothing was restored: the bundle unpacks to more than {in_bytes(room)}",
            f"the limit is {in_bytes(MAX_BYTES)} or the free disk; `pleach gc` frees space",
        )


def _inflated(reader: Reader, name: str) -> Iterator[bytes]:
    inflater = zlib.decompressobj()
    with reader.open(name) as member:
        while not inflater.eof:
            data = inflater.unconsumed_tail or member.read(CHUNK)
            chunk = inflater.decompress(data, CHUNK)
            if not data and not chunk:
                raise EOFError(f"{name} is cut short")
            yield chunk


def _require_distinct(names: Iterable[str]) -> None:
    """Where a disk takes two names for one, the second file would be written through the first."""
    seen: dict[str, str] = {}
    for name in names if sys.platform != "linux" else ():
        if (other := seen.setdefault(unicodedata.normalize("NFD", name).casefold(), name)) != name:
            cause = f"nothing was restored: the run has both `{other}` and `{name}` in one folder"
            raise InputError(cause, "restore it on Linux, whose disks tell them apart")
