"""Text files, as the tools see them."""

import codecs
from contextlib import suppress

from pleach.agents.tool import ToolError
from pleach_sandbox import FileError, Sandbox

_BOMS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


async def load(sandbox: Sandbox, path: str) -> bytes:
    try:
        return await sandbox.read(path)
    except FileError as error:
        raise ToolError(f"Cannot read {path}: {error}. {_advice(path)}") from None


async def store(sandbox: Sandbox, path: str, data: bytes) -> None:
    try:
        await sandbox.write(path, data)
    except FileError as error:
        raise ToolError(f"Cannot write {path}: {error}. {_advice(path)}") from None


def decode(data: bytes) -> tuple[bytes, str, str]:
    """The byte order mark, the encoding and the text. Encoded again, they give the same bytes."""
    bom = next((mark for mark in _BOMS if data.startswith(mark)), b"")
    for encoding in (_BOMS.get(bom, "utf-8"), "cp1252"):
        with suppress(UnicodeDecodeError):
            return bom, encoding, data[len(bom) :].decode(encoding)
    return bom, "latin-1", data[len(bom) :].decode("latin-1")


def _advice(path: str) -> str:
    if path.startswith(("/", "~")):
        return "Give a path relative to the project's root."
    return "Look around with `bash`."
