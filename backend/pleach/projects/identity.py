"""Recognises a project's folder at another path, without having written anything into it.

On one disk a folder keeps its inode and its time of birth wherever it goes, and no copy has both.
Across disks it keeps only its files' sizes and times, as a copy does, but a fresh clone does not.
"""

import json
import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from pleach.store.blobs import write_whole
from pleach.workspace.files.birth_time import birth_time

_FILE = "identity.json"
_FORMER = "identity-{}.json"
_MOST_FILES = 48
_SELDOM_CHANGED = (".git/description", ".git/info/exclude", ".git/config", ".git/HEAD")
_SECOND = 10**9


@dataclass(frozen=True)
class Identity:
    """The facts about a project's folder by which it is recognised after a move."""

    inode: int = 0
    born: int = 0
    """In nanoseconds, or 0. An inode's number is soon used again, so alone it proves nothing."""
    files: dict[str, list[int]] = field(default_factory=dict)
    """A sample of its files, each with its size, its time and its inode."""
    workflows: dict[str, float] = field(default_factory=dict)
    """Where no file is known: those that were run or enabled, each with the last such time."""

    @classmethod
    def of(cls, root: Path) -> "Identity":
        return cls(root.stat().st_ino, birth_time(root), _described(root, _sample(root)))

    @classmethod
    def kept_in(cls, store: Path) -> "Identity | None":
        return cls._read(store / _FILE)

    @classmethod
    def formerly_in(cls, store: Path) -> "list[Identity]":
        """The folders that have lost the store to one that only resembled them."""
        return [*filter(None, map(cls._read, store.glob(_FORMER.format("*"))))]

    @classmethod
    def _read(cls, file: Path) -> "Identity | None":
        with suppress(OSError, ValueError):
            return cls(**json.loads(file.read_bytes()))
        return None

    @classmethod
    def from_captures(cls, store: Path) -> "Identity":
        """For a store with no identity, the one that its copies of the project's files give."""
        with suppress(OSError, ValueError):
            entries = json.loads((store / "base.json").read_bytes())["entries"].items()
            files = ((p, [e[1], e[2], e[4]]) for p, e in entries if stat.S_ISREG(e[0]))
            return cls(files=dict(islice(files, _MOST_FILES)))
        for record in store.glob("layers/*/layer.json"):
            with suppress(OSError, ValueError):
                if len(json.loads(record.read_bytes())["stack"]) == 1:
                    return cls(files=cls.of(record.with_name("files")).files)
        return cls()

    def keep_in(self, store: Path) -> None:
        if self != self.kept_in(store):
            write_whole(store / _FILE, json.dumps(vars(self)).encode())

    def keep_as_former(self, store: Path) -> None:
        file = store / _FORMER.format(f"{self.inode}-{self.born}")
        write_whole(file, json.dumps(vars(self)).encode())

    def keep_alone(self, store: Path) -> None:
        """No other folder has a claim to the store any more."""
        self.keep_in(store)
        for file in store.glob(_FORMER.format("*")):
            file.unlink(missing_ok=True)

    def is_of(self, root: Path) -> bool:
        """Whether that is the very folder."""
        with suppress(OSError):
            if self.inode and self.inode != root.stat().st_ino:
                return False
            if self.born:
                return self.born == birth_time(root)
        found = _described(root, iter(self.files))
        return any(found[path] == self.files[path] for path in found)

    def resembles(self, root: Path) -> bool:
        """Whether that is a copy of the folder, or the folder itself from another disk."""
        if self.workflows:
            found = _described(root, iter(self.workflows))
            older = (found[path][1] <= self.workflows[path] * _SECOND for path in found)
            # Moving a folder changes it without changing what it holds, which cloning does not.
            return any(older) and root.stat().st_ctime_ns > root.stat().st_mtime_ns
        found = _described(root, iter(self.files))
        untouched = (_is_alike(self.files[path], found[path]) for path in found)
        return 2 * len(found) > len(self.files) and any(untouched)


def _is_alike(was: list[int], now: list[int]) -> bool:
    # Archives, and some disks, keep only whole seconds or even ones.
    slack = 0 if now[1] % _SECOND else 2 * _SECOND
    return was[0] == now[0] and abs(was[1] - now[1]) <= slack


def _sample(root: Path) -> Iterator[str]:
    """The paths to sample: Git's own steady files, then those nearest the top."""
    yield from _SELDOM_CHANGED
    folders = [""]
    for folder in islice(folders, _MOST_FILES):
        with suppress(OSError), os.scandir(root / folder) as entries:
            for entry in islice(entries, _MOST_FILES):
                if not entry.is_dir(follow_symlinks=False):
                    yield folder + entry.name
                elif entry.name != ".git":
                    folders.append(f"{folder}{entry.name}/")


def _described(root: Path, paths: Iterator[str]) -> dict[str, list[int]]:
    files: dict[str, list[int]] = {}
    for path in paths:
        with suppress(OSError):
            found = os.lstat(root / path)
            files[path] = [found.st_size, found.st_mtime_ns, found.st_ino]
        if len(files) == _MOST_FILES:
            break
    return files
