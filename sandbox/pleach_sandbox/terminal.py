"""This process's own input and output, while a person works in a sandbox."""

import asyncio
import os
import select
import sys
import threading
from base64 import b64decode, b64encode
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pleach_sandbox.line import Line

_TERMINFO = ("/etc/terminfo", "/lib/terminfo", "/usr/share/terminfo")
_FOR_NOBODY = ("NO_COLOR", "PAGER", "GIT_PAGER", "GIT_EDITOR", "GIT_TERMINAL_PROMPT")
_PIECE_BYTES = 1 << 16


def size() -> tuple[int, ...]:
    """Rows and columns. Empty if there is no terminal, or none that can be passed on."""
    if sys.platform == "win32" or not (os.isatty(0) and os.isatty(1)):
        return ()
    columns, rows = os.get_terminal_size(1)
    return rows or 24, columns or 80


def environment() -> dict[str, str | None]:
    """What changes when somebody is there to answer. None unsets a variable."""
    name = os.environ.get("TERM") or "dumb"
    # A description in the user's home folder is out of sight inside.
    entries = (Path(top, sub, name) for top in _TERMINFO for sub in (name[0], f"{ord(name[0]):x}"))
    usable = name != "dumb" and any(map(os.path.exists, entries))
    return dict.fromkeys(_FOR_NOBODY) | {"TERM": name if usable else "xterm-256color"}


async def relay(line: Line, known_size: tuple[int, ...]) -> dict[str, Any]:
    """Carries keys in and output out until the command ends. Gives the helper's last message."""

    async def pass_input() -> None:
        line.send(typed=b64encode(await _read()).decode())

    async def pass_size(known: tuple[int, ...]) -> None:
        # Polled, since only the main thread could catch the signal.
        while known:
            await asyncio.sleep(0.1)
            if (now := size()) not in (known, ()):
                line.send(size=(known := now))

    tasks = {"size": asyncio.create_task(pass_size(known_size))}
    try:
        with _raw():
            while "returncode" not in (message := await line.receive()):
                if "more" in message:
                    tasks["input"] = asyncio.create_task(pass_input())
                else:
                    await write(2 if message["stderr"] else 1, b64decode(message["data"]))
        return message
    finally:
        for task in tasks.values():
            task.cancel()


@contextmanager
def _raw() -> Iterator[None]:
    """Ctrl-C and Ctrl-Z become plain bytes, for the terminal inside to act on."""
    if sys.platform == "win32" or not size():
        yield
        return
    import termios
    import tty

    before = termios.tcgetattr(0)
    tty.setraw(0, termios.TCSANOW)
    try:
        yield
    finally:
        termios.tcsetattr(0, termios.TCSADRAIN, before)


async def _read() -> bytes:
    """Empty at the end of the input."""
    try:
        if sys.platform == "win32":
            return await _read_in_a_thread()
        # Reading only what is there leaves the next key to whoever asks after a cancellation.
        while not (await asyncio.to_thread(select.select, [0], [], [], 0.05))[0]:
            pass
        return os.read(0, _PIECE_BYTES)
    except OSError:
        return b""


async def _read_in_a_thread() -> bytes:
    """Not one of the pool's, which the interpreter would wait for when it exits."""
    piece: Future[bytes] = Future()
    piece.set_running_or_notify_cancel()

    def wait() -> None:
        try:
            piece.set_result(os.read(0, _PIECE_BYTES))
        except OSError as error:
            piece.set_exception(error)

    threading.Thread(target=wait, daemon=True).start()
    return await asyncio.wrap_future(piece)


async def write(stream: int, data: bytes) -> None:
    def write_all() -> None:
        with open(stream, "wb", closefd=False) as file:
            file.write(data)

    await asyncio.to_thread(write_all)
