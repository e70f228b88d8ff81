"""JSON objects, one to a line, between Pleach and a program in a sandbox."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from pleach.decoding import well_formed

Message = dict[str, Any]

LONGEST_LINE = 64_000_000
_KEPT_CHARACTERS = 2000


class Wire:
    """A two-way stream of JSON objects, over a program's standard input and output."""

    def __init__(
        self, reader: asyncio.StreamReader, write: Callable[[bytes], Awaitable[None]]
    ) -> None:
        self.noise = ""
        """The last of what it printed that was no message."""
        self.heard_at = time.monotonic()
        self.ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._reader = reader
        self._write = write

    async def send(self, message: Message) -> None:
        await self._write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Message | None:
        """The next message, or None at the end of the stream."""
        while line := await self._line():
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(line), dict):
                    self.heard_at = time.monotonic()
                    return dict(well_formed(message))
            self.noise = (self.noise + line.decode(errors="replace"))[-_KEPT_CHARACTERS:]
        if not self.ended.done():
            self.ended.set_result(None)
        return None

    async def close(self) -> None:
        await self._write(b"")

    async def _line(self) -> bytes:
        """A line of up to `LONGEST_LINE` bytes, whatever the reader's own limit is."""
        pieces: list[bytes] = []
        while sum(map(len, pieces)) < LONGEST_LINE:
            try:
                return b"".join([*pieces, await self._reader.readuntil()])
            except asyncio.LimitOverrunError as overrun:
                pieces.append(await self._reader.readexactly(overrun.consumed))
            except asyncio.IncompleteReadError as ending:
                return b"".join([*pieces, ending.partial])
            except OSError:
                break
        return b""
