"""The private repository that holds every snapshot.

Blobs are the bytes on disk, with no filter and no line-ending conversion. So what is published is
exactly what was checked, and no program of the user's ever runs on what an agent wrote.
"""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import pygit2
from filelock import FileLock
from pygit2.enums import FileMode, ObjectType

from pleach.workspace.git import Git

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"


class Entry(NamedTuple):
    mode: int
    id: str

    @property
    def is_tree(self) -> bool:
        return self.mode == FileMode.TREE


class Change(NamedTuple):
    path: str
    before: Entry | None
    after: Entry | None


@dataclass(frozen=True)
class Merged:
    tree: str
    clean: bool
    conflicts: list[str]
    """Paths. Where their text conflicts, the tree holds it with markers."""
    messages: list[str]


class Objects:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.git = Git.private(folder)
        with FileLock(folder.with_suffix(".lock")):
            if not folder.exists():
                draft = folder.with_suffix(".draft")
                pygit2.init_repository(draft, bare=True).write(ObjectType.TREE, b"")
                draft.rename(folder)
        self._repository = pygit2.Repository(folder)

    def add_file(self, path: str) -> Entry:
        """`path` must be in a frozen layer, with no link among its folders."""
        if os.path.islink(path):
            return self.add_bytes(os.fsencode(os.readlink(path)), FileMode.LINK)
        mode = FileMode.BLOB_EXECUTABLE if os.stat(path).st_mode & 0o100 else FileMode.BLOB
        with open(path, "rb") as file:
            return self.add_bytes(file.read(), mode)

    def add_bytes(self, data: bytes, mode: int) -> Entry:
        return Entry(mode, str(self._repository.create_blob(data)))

    def read(self, entry: Entry | None) -> bytes:
        return self._repository[entry.id].read_raw() if entry else b""

    def commit(self, tree: str, parents: Sequence[str], message: str) -> str:
        author = pygit2.Signature("Pleach", "pleach@localhost")
        text = message.encode(errors="replace").decode()
        return str(self._repository.create_commit(None, author, author, text, tree, list(parents)))

    def tree(self, commit_or_tree: str) -> str:
        return str(self._repository[commit_or_tree].peel(pygit2.Tree).id)

    def message(self, commit: str) -> str:
        return self._repository[commit].peel(pygit2.Commit).message

    def parent(self, commit: str) -> str:
        return str(self._repository[commit].peel(pygit2.Commit).parent_ids[0])

    def descends(self, commit: str, ancestor: str) -> bool:
        return commit == ancestor or self._repository.descendant_of(commit, ancestor)

    def children(self, tree: str) -> dict[str, Entry]:
        entries = self._repository[tree].peel(pygit2.Tree)
        return {os.fsdecode(e.raw_name or b""): Entry(e.filemode, str(e.id)) for e in entries}

    def files(self, tree: str) -> list[str]:
        return [change.path for change in self.changes(EMPTY_TREE, tree)]

    def changes(self, before: str, after: str, prefix: str = "") -> Iterator[Change]:
        """The files that differ between two commits or trees."""
        old, new = self.children(before), self.children(after)
        for name in sorted(old.keys() | new.keys()):
            sides = old.get(name), new.get(name)
            if sides[0] == sides[1]:
                continue
            files = [side if side and not side.is_tree else None for side in sides]
            trees = [side.id if side and side.is_tree else EMPTY_TREE for side in sides]
            if any(files):
                yield Change(prefix + name, *files)
            if trees[0] != trees[1]:
                yield from self.changes(trees[0], trees[1], f"{prefix}{name}/")

    def edited(self, tree: str, edits: Mapping[str, Entry | None]) -> str:
        """`tree` with files replaced, added or (for None) removed."""
        entries = self.children(tree)
        deeper: dict[str, dict[str, Entry | None]] = defaultdict(dict)
        for path, entry in edits.items():
            name, slash, rest = path.partition("/")
            if slash:
                deeper[name][rest] = entry
            elif entry:
                entries[name] = entry
            elif name in entries and not entries[name].is_tree:
                del entries[name]
        for name, inner in deeper.items():
            old = entries.get(name)
            subtree = self.edited(old.id if old and old.is_tree else EMPTY_TREE, inner)
            if subtree != EMPTY_TREE:
                entries[name] = Entry(FileMode.TREE, subtree)
            elif old and old.is_tree:
                del entries[name]
        # Written raw, because pygit2's TreeBuilder refuses names that are not UTF-8.
        order = sorted(entries, key=lambda name: os.fsencode(name) + b"/" * entries[name].is_tree)
        raw = b"".join(
            b"%o %s\0%s" % (entries[name].mode, os.fsencode(name), bytes.fromhex(entries[name].id))
            for name in order
        )
        return str(self._repository.write(ObjectType.TREE, raw))

    def merge(self, ours: str, theirs: str) -> Merged:
        """Git's own merge of two commits; libgit2's misses renamed directories."""
        with tempfile.NamedTemporaryFile() as attributes:
            # For `merge=union` and `binary`. With no work tree, Git would not look for them.
            attributes.write(self.read(self.children(ours).get(".gitattributes")))
            attributes.flush()
            tree, *rest = self.git.fields(
                *("-c", f"core.attributesFile={attributes.name}", "merge-tree", "--write-tree"),
                *("-z", "--name-only", ours, theirs),
                ok=(0, 1),
            )
        conflicts = rest[: rest.index("")] if "" in rest else rest
        messages = [
            text.strip() for text in rest if text.startswith("CONFLICT (") and "): " in text
        ]
        return Merged(tree, not rest, conflicts, messages)

    def replay(self, before: str, after: str, onto: str) -> Merged:
        """Makes in `onto` the change from `before` to `after`. Each is a commit or a tree."""
        before, after, onto = map(self.tree, (before, after, onto))
        if onto in (before, after):
            return Merged(after, True, [], [])
        # Git before 2.40 cannot be told the base of a merge, so it is given one to find.
        root = self.commit(before, [], "before")
        return self.merge(self.commit(onto, [root], "onto"), self.commit(after, [root], "after"))

    def patch(self, before: str, after: str, *options: str) -> bytes:
        return self.git.run("diff", "--find-renames", *options, before, after)


class TreeIndex:
    """Looks up many paths in one tree, reading each folder once."""

    def __init__(self, objects: Objects, tree: str) -> None:
        self._objects = objects
        self._folders = {"": objects.children(tree)}

    def get(self, path: str) -> Entry | None:
        folder, _, name = path.rpartition("/")
        if folder not in self._folders:
            entry = self.get(folder)
            self._folders[folder] = (
                self._objects.children(entry.id) if entry and entry.is_tree else {}
            )
        return self._folders[folder].get(name)

    def has_file(self, path: str) -> bool:
        entry = self.get(path)
        return entry is not None and not entry.is_tree
