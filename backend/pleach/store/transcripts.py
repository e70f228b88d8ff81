"""Conversations and tool output. They are private, so they are kept apart from the trace."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

Entry = dict[str, Any]


class Transcript:
    """One node's conversation, as an append-only file of JSON lines."""

    def __init__(self, path: Path, redact: Callable[[Any], Any]) -> None:
        self._path = path
        self.redact = redact

    def read(self) -> list[Entry]:
        if not self._path.exists():
            return []
        # What follows the last newline is a write that a crash cut short.
        return [json.loads(line) for line in self._path.read_bytes().split(b"\n")[:-1]]

    def append(self, entry: Entry) -> None:
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with open(os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            if file.read() not in (b"", b"\n"):
                file.seek(0)
                file.seek(file.truncate(file.read().rfind(b"\n") + 1))
            file.write(json.dumps(entry).encode() + b"\n")
