"""The ZIP file itself. A member's name is only ever looked up, and never used as a path."""

import hashlib
import json
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from typing import IO

import msgspec
import pygit2

from pleach.errors import InputError, in_bytes
from pleach.integrations.bundles.manifest import FORMAT, MANIFEST, Manifest
from pleach.settings.masks import Masks

CHUNK = 1 << 20
_MOST_IN_MEMORY = 500_000_000
_MASKED_AT_ONCE = 16 * CHUNK
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
# What reading, decoding or replaying a malformed part comes to.
MALFORMED = (
    *(zipfile.BadZipFile, zlib.error, EOFError, msgspec.MsgspecError, pygit2.GitError),
    *(ValueError, LookupError, TypeError, AttributeError, AssertionError, RuntimeError),
    *(OverflowError, FileExistsError, NotADirectoryError),
)


class Writer:
    """Adds members to a bundle's ZIP file, with the project's secrets masked."""

    def __init__(self, archive: zipfile.ZipFile, masks: Masks | None = None) -> None:
        self._archive = archive
        self._masks = masks
        self._contents: set[str] = set()

    def open(self, name: str, compress: bool = True) -> IO[bytes]:
        member = zipfile.ZipInfo(name)
        member.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
        return self._archive.open(member, "w", force_zip64=True)

    def add(self, name: str, data: bytes) -> None:
        with self.open(name) as member:
            member.write(data)

    def add_content(self, path: str) -> str:
        """`path` is a regular file. The same bytes are kept once, masked, under their hash."""
        with self._masked(path) as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            if digest not in self._contents:
                self._contents.add(digest)
                file.seek(0)
                with self.open(f"files/{digest}") as member:
                    shutil.copyfileobj(file, member, CHUNK)
        return digest

    @contextmanager
    def _masked(self, path: str) -> Iterator[BufferedIOBase]:
        flags = getattr(os, "O_NOFOLLOW", 0)
        with open(path, "rb", opener=lambda name, usual: os.open(name, usual | flags)) as file:
            if not self._masks:
                yield file
                return
            with tempfile.TemporaryFile() as copy:
                while lines := file.readlines(_MASKED_AT_ONCE):  # No secret has a line break.
                    copy.write(self._masks.hide_file(b"".join(lines)))
                copy.seek(0)
                yield copy

    def finish(self, manifest: Manifest) -> None:
        # The standard encoder, because it keeps the surrogates of a file name that is not UTF-8.
        self.add(MANIFEST, json.dumps(msgspec.to_builtins(manifest)).encode())


class Reader:
    """Reads the members of a bundle's ZIP file, which may come from anyone."""

    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        written = json.loads(self.read(MANIFEST))
        if written["format"] > FORMAT:
            cause = f"the bundle has format {written['format']}, and this Pleach reads {FORMAT}"
            raise InputError(cause, "upgrade Pleach to open it")
        self.manifest = msgspec.convert(written, Manifest)

    def size(self, name: str) -> int:
        """A member's declared size. No more than this is ever read from it."""
        return self._archive.getinfo(name).file_size

    def open(self, name: str) -> IO[bytes]:
        member = self._archive.getinfo(name)
        if member.compress_type not in _METHODS or member.header_offset < 0:
            raise ValueError(f"{name} cannot be unpacked")
        return self._archive.open(member)

    def read(self, name: str) -> bytes:
        if self.size(name) > _MOST_IN_MEMORY:
            raise ValueError(f"{name} is larger than {in_bytes(_MOST_IN_MEMORY)}")
        with self.open(name) as member:
            return member.read(_MOST_IN_MEMORY)

    def blob(self, id: str) -> bytes:
        data = self.read(f"blobs/{id}")
        if hashlib.sha256(data).hexdigest() != id:
            raise ValueError(f"the blob {id[:12]} does not match its hash")
        return data

    def copy_content(self, digest: str | None, to: IO[bytes]) -> None:
        found = hashlib.sha256()
        with self.open(f"files/{digest}") as member:
            while chunk := member.read(CHUNK):
                found.update(chunk)
                to.write(chunk)
        if found.hexdigest() != digest:
            raise ValueError(f"the file {digest!s:.12} does not match its hash")


@contextmanager
def reading(file: IO[bytes]) -> Iterator[Reader]:
    cause = "the file is no bundle, or is cut short or damaged"
    hint = "copy or download it again; if a newer Pleach made it, upgrade this one"
    with refusing_malformed(cause, hint), zipfile.ZipFile(file) as archive:
        yield Reader(archive)


@contextmanager
def refusing_malformed(cause: str, hint: str) -> Iterator[None]:
    """Whatever is found to be malformed meanwhile becomes one error."""
    try:
        yield
    except MALFORMED as error:
        raise InputError(f"nothing was restored: {cause}", hint, detail=str(error)) from None
