"""Writes what `git read-tree` would, as in gitformat-index(5), but reads each folder only once.

Every step needs an index, and nearly all of it is as it was for the step before. A split index
would be smaller still, but libgit2, and so Cargo, cannot read one.

With 50,000 files this takes 240 ms for a run's first step and 15 ms for each later one, where
pygit2's `Index.read_tree` takes 70 ms for every step. With 5,000, a later step takes 2 ms, not 6.
"""

import struct
from hashlib import sha1
from itertools import groupby
from typing import NamedTuple

from pleach.workspace.git.objects import TREE, Objects

_VERSION = 2
_ENTRY = struct.Struct(">24xI12x20sH")
"""A file's mode, id and the length of its path. With no times, Git compares the content."""
_LONGEST_LENGTH = 0xFFF


class _Folder(NamedTuple):
    files: int
    """At any depth."""
    parts: "list[bytes | _Folder]"
    """Its folders, and the entries of the files between them. A tree has the index's order."""
    summary: bytes
    """Its record in the cache of trees, which spares `git status` and `git commit` a walk."""


class Indexes:
    """Builds Git index files for trees, and reuses the entries of folders that it has read."""

    def __init__(self, objects: Objects) -> None:
        self._objects = objects
        self._folders: dict[tuple[bytes, bytes], _Folder] = {}

    def of(self, commit: str) -> bytes:
        top = self._folder(b"", bytes.fromhex(self._objects.tree(commit)))
        entries, summaries = [b"DIRC", struct.pack(">II", _VERSION, top.files)], list[bytes]()
        _gather(top, entries, summaries)
        trees = b"".join(summaries)
        index = b"".join([*entries, b"TREE", len(trees).to_bytes(4), trees])
        return index + sha1(index, usedforsecurity=False).digest()

    def _folder(self, prefix: bytes, tree: bytes) -> _Folder:
        if known := self._folders.get((prefix, tree)):
            return known
        files, folders, parts = 0, 0, list[bytes | _Folder]()
        for are_trees, rows in groupby(self._objects.rows(tree.hex()), lambda row: row[1] == TREE):
            if are_trees:
                inner = [self._folder(b"%s%s/" % (prefix, name), id) for name, _, id in rows]
                files, folders = files + sum(each.files for each in inner), folders + len(inner)
                parts += inner
            else:
                entries = [_entry(mode, prefix + name, id) for name, mode, id in rows]
                files += len(entries)
                parts.append(b"".join(entries))
        summary = b"%s\0%d %d\n%s" % (prefix[:-1].rpartition(b"/")[2], files, folders, tree)
        return self._folders.setdefault((prefix, tree), _Folder(files, parts, summary))


def _entry(mode: int, path: bytes, id: bytes) -> bytes:
    entry = _ENTRY.pack(mode, id, min(len(path), _LONGEST_LENGTH)) + path
    return entry + bytes(8 - len(entry) % 8)


def _gather(folder: _Folder, entries: list[bytes], summaries: list[bytes]) -> None:
    summaries.append(folder.summary)
    for part in folder.parts:
        if isinstance(part, bytes):
            entries.append(part)
        else:
            _gather(part, entries, summaries)
