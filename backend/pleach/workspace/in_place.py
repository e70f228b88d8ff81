"""Chooses the folders that are too large to copy, and so are used where they are."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from pleach.workspace.paths import folders_of, is_within
from pleach.workspace.scan import Scan, Signature

MAX_IGNORED_BYTES = 1_000_000_000
MAX_TRACKED_FILE_BYTES = 1_000_000
MAX_TRACKED_BYTES = 50_000_000


def add_small_tracked_files(root: Path, now: Scan, index: Iterable[str]) -> None:
    """Puts those that lie in a `data` folder into `now`, so that they are copied like any other."""
    places, room = set(now.in_place), MAX_TRACKED_BYTES
    for path in index:
        if places.isdisjoint(folders_of(path)) or not os.access(root / path, os.R_OK):
            continue
        with suppress(FileNotFoundError, NotADirectoryError):
            unlisted = (folder for folder in folders_of(path) if folder not in now.entries)
            folders = {folder: Signature.of((root / folder).lstat()) for folder in unlisted}
            file = Signature.of((root / path).lstat())
            small = stat.S_ISREG(file.mode) and file.size <= min(MAX_TRACKED_FILE_BYTES, room)
            if small and all(folder.is_folder for folder in folders.values()):
                now.entries |= {**folders, path: file}
                room -= max(file.size, 4096)  # Even an empty one costs a block, and time.


def set_large_folders_aside(now: Scan, tracked: Collection[str]) -> None:
    """Takes their ignored files out of `now`. Their tracked ones are still copied."""
    ignored = {path: entry.size for path, entry in now.entries.items() if path not in tracked}
    if sum(ignored.values()) <= MAX_IGNORED_BYTES:
        return
    mixed = {folder for path in tracked for folder in folders_of(path)}
    hiding = {folder for path in now.left_out for folder in folders_of(path.rstrip("/"))}
    chosen = _choose(ignored, mixed, hiding)
    for path in ignored.keys() - mixed:
        if not chosen.isdisjoint(folders_of(path)):
            del now.entries[path]
    now.in_place = sorted({*chosen, *(p for p in now.in_place if chosen.isdisjoint(folders_of(p)))})


def _choose(ignored: dict[str, int], mixed: set[str], hiding: set[str]) -> set[str]:
    """A folder that is ignored throughout goes whole; another, only if it is still too large."""
    sizes: Counter[str] = Counter()
    for path, size in ignored.items():
        for folder in folders_of(path):
            sizes[folder] += size
    chosen: set[str] = set()
    # Used in place, a folder would show what `exclude` hides in it.
    large = (path for path in sizes.keys() - hiding if sizes[path] > MAX_IGNORED_BYTES)
    for folder in sorted(large, key=len, reverse=True):
        inner = {path for path in chosen if is_within(path, folder)}
        rest = sizes[folder] - sum(sizes[path] for path in inner)
        if folder not in mixed or rest > MAX_IGNORED_BYTES:
            chosen = chosen - inner | {folder}
    return chosen
