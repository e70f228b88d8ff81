"""Reads and writes overlay layers from the host, without mounting them or following a link."""

import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from pleach.workspace.paths import folders_of, join

Found = os.DirEntry[str]


def is_folder(found: Found | None) -> bool:
    return found is not None and found.is_dir(follow_symlinks=False)


def with_executable_bit(mode: int, like: int) -> int:
    """The permissions of `mode`, but executable only if `like` is. That bit is all Git keeps."""
    mode &= 0o777
    if mode & 0o100 == like & 0o100:
        return mode
    return mode | (mode & 0o444) >> 2 | 0o100 if like & 0o100 else mode & ~0o111


class Stack:
    """What an overlay of these layers, bottom first, would show."""

    def __init__(self, layers: Sequence[Path]) -> None:
        self.layers = list(layers)
        self._holders = {"": [str(layer) for layer in layers]}
        self._children: dict[str, dict[str, Found]] = {}

    def find(self, path: str) -> Found | None:
        folder, _, name = path.rpartition("/")
        return self.children(folder).get(name)

    def file(self, path: str) -> Found | None:
        """A regular file or a link."""
        found = self.find(path)
        return None if is_folder(found) else found

    def read(self, path: str) -> bytes | None:
        found = self.find(path)
        regular = found and found.is_file(follow_symlinks=False)
        return Path(found.path).read_bytes() if found and regular else None

    def children(self, folder: str) -> dict[str, Found]:
        if folder not in self._children:
            holders = self._holders_of(folder)
            top = {found.name: found for holder in holders for found in os.scandir(holder)}
            # Anything else is a whiteout, or a socket or a pipe, which counts as one.
            self._children[folder] = {
                name: found
                for name, found in top.items()
                if found.is_symlink() or found.is_dir() or found.is_file()
            }
        return self._children[folder]

    def files(self, path: str) -> Iterator[str]:
        """`path` if it is a file, or every file beneath it."""
        if path and self.file(path):
            yield path
        for name in self.children(path):
            yield from self.files(join(path, name))

    def differences(self, below: "Stack", folder: str = "") -> Iterator[tuple[str, Found | None]]:
        """What was put or (None) removed on top of `below`, a folder before its files."""
        now, before = self.children(folder), below.children(folder)
        for name in before.keys() - now.keys():
            yield join(folder, name), None
        for name, found in now.items():
            if name not in before or before[name].path != found.path:
                yield join(folder, name), found
                if is_folder(found):
                    yield from self.differences(below, join(folder, name))

    def _holders_of(self, folder: str) -> list[str]:
        if folder not in self._holders:
            parent, _, name = folder.rpartition("/")
            holders: list[str] = []
            for path in (f"{holder}/{name}" for holder in self._holders_of(parent)):
                if not os.path.lexists(path):
                    continue
                if not stat.S_ISDIR(os.lstat(path).st_mode):
                    holders = []
                else:
                    holders = [path] if _is_opaque(path) else [*holders, path]
            self._holders[folder] = holders
        return self._holders[folder]


def _is_opaque(folder: str) -> bool:
    try:
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    except (AttributeError, OSError):
        return False


class LayerWriter:
    """Fills a new layer. Put files before removing any, since a file may replace a folder."""

    def __init__(self, root: Path, below: Stack) -> None:
        self.root = root
        self._below = below
        self._folders: set[str] = set()

    def folder(self, path: str, mode: int | None = None) -> None:
        if path in self._folders:
            return
        if mode is None:
            # The topmost folder's mode is the one that shows, so keep what it was.
            old = self._below.find(path)
            mode = old.stat().st_mode if old and is_folder(old) else 0o755
        target = self._target(path)
        target.mkdir()
        target.chmod(stat.S_IMODE(mode) | stat.S_IRWXU)
        self._folders.add(path)

    def copy(self, path: str, source: str | Path) -> None:
        shutil.copy2(source, self._target(path), follow_symlinks=False)

    def share(self, path: str, found: Found) -> None:
        """Takes something from a frozen layer, which never changes, so a hard link is safe."""
        if is_folder(found):
            self.folder(path, found.stat().st_mode)
            return
        try:
            os.link(found.path, self._target(path), follow_symlinks=False)
        except OSError:
            self.copy(path, found.path)

    def write(self, path: str, data: bytes, git_mode: int, like: Found | None) -> None:
        """`like` is the file to take permissions from."""
        target = self._target(path)
        if stat.S_ISLNK(git_mode):
            os.symlink(data, os.fsencode(target))
            return
        target.write_bytes(data)
        regular = like and like.is_file(follow_symlinks=False)
        target.chmod(
            with_executable_bit(like.stat().st_mode if like and regular else 0o644, git_mode)
        )
        if old := self._below.file(path):
            # Python trusts its bytecode if the source's size and whole second are unchanged.
            time = max(target.stat().st_mtime, int(old.stat(follow_symlinks=False).st_mtime) + 1)
            os.utime(target, (time, time))

    def remove(self, path: str) -> None:
        outer = (folder for folder in folders_of(path) if folder not in self._folders)
        if any(os.path.lexists(self.root / covered) for covered in (*outer, path)):
            return
        target = self._target(path)
        with suppress(PermissionError):
            os.mknod(target, stat.S_IFCHR, 0)
            return
        os.mkfifo(target)  # Where whiteouts are refused, so are overlays: only `Stack` reads this.

    def _target(self, path: str) -> Path:
        # Each folder is made here, so none can be a link that leads out of the layer.
        if parent := path.rpartition("/")[0]:
            self.folder(parent)
        return self.root / path
