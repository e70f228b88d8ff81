"""Finds the lines of the watched Go files that no test ran."""

import os
import re
from collections import defaultdict

from .call import Call, source
from .go_command import GoTest, Package

_BLOCK = re.compile(r"^(.+):(\d+)\.(\d+),(\d+)\.(\d+) [1-9]\d* (\d+)$", re.MULTILINE)
_COMMENT = re.compile(rb"^\s*(//|/\*|\* ).*")
# Tests that could notice the counters: in allocations, or in what a copy of themselves prints.
_SENSITIVE = re.compile(r"AllocsPerRun|os\.Args\[0\]|os\.Executable|CoverMode|testscript")


class Coverage:
    """The coverage of one `go test` command, from its own profile if it writes one."""

    def __init__(
        self, call: Call, command: GoTest, packages: dict[str, Package], version: int
    ) -> None:
        self._call = call
        paths = {os.path.normpath(package.label): package.path for package in packages.values()}
        self._watched = {
            f"{paths[folder]}/{os.path.basename(file)}": file
            for file in call.request["watched"]
            if file.endswith(".go") and (folder := os.path.dirname(file) or ".") in paths
        }
        self._profile = ""
        self.flags: list[str] = []
        self.is_added = False
        if not self._watched:
            return
        if own := command.value("coverprofile"):
            self._profile = os.path.join(command.folder, command.value("outputdir") or "", own)
            return
        self.is_added = not any(map(command.has, ("cover", "covermode", "coverpkg")))
        if self.is_added:
            texts = (text for package in packages.values() for text in package.sources.values())
            # Before Go 1.20, `-coverpkg` links its packages into every binary, `init` and all.
            if (version < 20 and len(packages) > 1) or any(map(_SENSITIVE.search, texts)):
                return
            measured = sorted({name.rpartition("/")[0] for name in self._watched})
            self.flags.append(f"-coverpkg={','.join(measured)}")
        self._profile = str(call.probe / f"go-{os.getpid()}.cover")
        self.flags.append(f"-coverprofile={self._profile}")

    def record(self) -> None:
        # Each test binary lists the same blocks.
        counts: defaultdict[str, defaultdict[tuple[int, ...], int]]
        counts = defaultdict(lambda: defaultdict(int))
        for name, *span, count in _BLOCK.findall(source(self._profile)):
            if name in self._watched:
                counts[self._watched[name]][tuple(map(int, span))] += int(count)
        for file, blocks in counts.items():
            lines = source(self._call.root / file).encode().split(b"\n")
            unrun = {n for span, count in blocks.items() if not count for n in _code(lines, *span)}
            self._call.record(unrun_lines={file: sorted(unrun)})


def _code(lines: list[bytes], first: int, start: int, last: int, end: int) -> list[int]:
    """The lines in which a block has more than brackets and comments."""
    parts = lines[first - 1 : last]
    if parts:
        parts[-1] = parts[-1][: end - 1]
        parts[0] = parts[0][start - 1 :].lstrip(b"{")
    return [
        n for n, part in enumerate(parts, first) if _COMMENT.sub(b"", part).strip(b" \t\r{}(),")
    ]
