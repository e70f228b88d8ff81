"""Reads and writes files from inside, where a link can lead nowhere that a command could not go."""

import binascii
import os
import stat
from typing import IO

from .line import Message

# Opening a FIFO would block for ever.
_NO_WAITING = getattr(os, "O_NONBLOCK", 0)


def read(path: str, most: int) -> Message:
    with _open_regular(path, "rb") as file:
        data = file.read(most + 1)
    if len(data) > most:
        raise ValueError(f"Larger than {most:,} bytes")
    return {"data": binascii.b2a_base64(data).decode()}


def write(path: str, data: str) -> Message:
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with _open_regular(path, "wb") as file:
        file.write(binascii.a2b_base64(data))
    return {}


def _open_regular(path: str, mode: str) -> IO[bytes]:
    def opener(path: str, flags: int) -> int:
        descriptor = os.open(path, flags | _NO_WAITING, 0o666)
        kind = os.fstat(descriptor).st_mode
        if not stat.S_ISREG(kind):
            os.close(descriptor)
            raise ValueError("Is a directory" if stat.S_ISDIR(kind) else "Not a regular file")
        return descriptor

    return open(path, mode, opener=opener)
