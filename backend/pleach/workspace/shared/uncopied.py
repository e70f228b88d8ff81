"""Keeps the files that no capture holds: those that are excluded, and those of large folders.

Small ones are copied. A hard link to a large one costs nothing, and outlasts its removal or
replacement, though not a write in place.
"""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pleach.workspace.files.paths import CACHES, DEPENDENCIES, is_git_metadata
from pleach.workspace.shared.open_files import status_of
from pleach.workspace.shared.originals import Originals

MOST_FILES = 50_000
SMALL_FILE_BYTES = 1_000_000
_SMALL_FILES_BYTES = 20_000_000


def keep_uncopied(originals: Originals, root: Path, places: Iterable[str], step: str) -> list[str]:
    """Returns the places that have too many files."""
    files_left, bytes_left, too_full = MOST_FILES, _SMALL_FILES_BYTES, []
    for place in sorted(places):
        with suppress(OSError):  # What cannot be read is not the user's.
            paths = [*islice(paths_at(root, place), files_left + 1)]
            if len(paths) > files_left:
                too_full.append(place)
                continue
            files_left, is_small = files_left - len(paths), {}
            for path in paths:
                size = max(status.st_size if (status := status_of(root / path)) else 0, 4096)
                is_small[path] = size <= min(SMALL_FILE_BYTES, bytes_left)
                bytes_left -= size if is_small[path] else 0
            originals.keep_whole(place, step, is_small)
    return too_full


def paths_at(root: Path, place: str) -> Iterator[str]:
    """It and all that is beneath it, less what tools remake."""
    if place.rpartition("/")[2] in (*CACHES, *DEPENDENCIES) or is_git_metadata(place):
        return
    yield place
    if (status := status_of(root / place)) and stat.S_ISDIR(status.st_mode):
        for name in os.listdir(root / place):
            yield from paths_at(root, f"{place}/{name}")
