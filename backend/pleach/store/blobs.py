"""Content-addressed JSON values, which events name instead of holding."""

import json
import os
import re
import sqlite3
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pleach.engine.events import BlobId

T = TypeVar("T")

_LARGE = 64 * 1024
_ID = re.compile(r"[0-9a-f]{64}")
# The standard encoder, because it keeps the surrogates of a file name that is not UTF-8.
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_INSERT = "INSERT OR IGNORE INTO blobs VALUES (?, ?)"


class BlobReader(ABC):
    """Reads blobs, wherever they are kept."""

    @abstractmethod
    def get_json(self, id: BlobId) -> bytes: ...

    def get(self, id: BlobId) -> Any:
        return json.loads(self.get_json(id).decode())

    def get_as(self, id: BlobId, kind: type[T]) -> T:
        return msgspec.convert(self.get(id), kind)


class Blobs(BlobReader):
    """JSON values by hash: small ones in the database, and large ones in files."""

    def __init__(self, connection: sqlite3.Connection, folder: Path) -> None:
        self._connection = connection
        self._folder = folder
        self._held: dict[BlobId, bytes] = {}
        self._holder: int | None = None

    def put(self, value: object) -> BlobId:
        return self.put_json(_ENCODER.encode(msgspec.to_builtins(value)).encode())

    def put_json(self, data: bytes) -> BlobId:
        id = sha256(data).hexdigest()
        if len(data) < _LARGE and self._holder == threading.get_ident():
            self._held[id] = data
        elif len(data) < _LARGE:
            self._connection.execute(_INSERT, (id, data))
        elif not (self._folder / id).exists():
            write_whole(self._folder / id, data)
        return id

    def hold(self) -> None:
        """Small blobs that this thread puts wait in memory, for `write_held`."""
        self._held, self._holder = {}, threading.get_ident()

    def release(self) -> None:
        """They stay readable from memory until the next `hold`, as the next step wants them."""
        self._holder = None

    def write_held(self) -> None:
        self._connection.executemany(_INSERT, self._held.items())

    def get_json(self, id: BlobId) -> bytes:
        if data := self._held.get(id):
            return data
        if not _ID.fullmatch(id):  # A restored run's log could give a path instead.
            raise FileNotFoundError(f"there is no blob {id!r}")
        row = self._connection.execute("SELECT data FROM blobs WHERE id = ?", (id,)).fetchone()
        return bytes(row[0]) if row else (self._folder / id).read_bytes()

    def keep_if_whole(self, id: BlobId) -> bool:
        """Whether the blob is whole. A damaged one is removed, or it would never be rewritten."""
        if self._connection.execute("SELECT 1 FROM blobs WHERE id = ?", (id,)).fetchone():
            return True
        with suppress(FileNotFoundError):
            if sha256(self.get_json(id)).hexdigest() == id:
                return True
            (self._folder / id).unlink()
        return False

    def damaged(self) -> Iterator[BlobId]:
        files = ((file.name, file.read_bytes()) for file in self._folder.glob("?" * 64))
        for id, data in chain(self._connection.execute("SELECT id, data FROM blobs"), files):
            if sha256(data).hexdigest() != id:
                yield id


def write_whole(path: Path, data: bytes) -> None:
    """Writes a private file so that a crash leaves the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Named for the thread, since two threads of one process may write the same file at once.
    draft = path.with_name(f"{path.name}.{threading.get_native_id()}.draft")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        with suppress(OSError):
            draft.unlink()
        raise
