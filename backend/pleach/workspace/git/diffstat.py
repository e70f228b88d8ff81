"""Measures how large a change is."""

import os
from collections.abc import Iterable

from pleach.store.output_shapes import FileChange
from pleach.workspace.git.objects import Objects


def diffstat(objects: Objects, spans: Iterable[tuple[str, str]]) -> list[FileChange]:
    found: dict[str, FileChange] = {}
    for span in spans:
        for line in objects.patch(*span, "--numstat", "--no-renames", "-z").split(b"\0")[:-1]:
            added, removed, path = os.fsdecode(line).split("\t", 2)
            so_far = found.get(path, FileChange(path))
            counts = (0, 0) if added == "-" else (int(added), int(removed))
            found[path] = FileChange(path, so_far.added + counts[0], so_far.removed + counts[1])
    return [found[path] for path in sorted(found)]
