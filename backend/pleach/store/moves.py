"""Where a store's project used to be, so that the paths in its older runs still lead into it."""

import json
import time
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from pleach.store.blobs import write_whole
from pleach.store.request import Request

_FILE = "moves.json"


class Move(NamedTuple):
    """One change of a project's path, and when it was recorded."""

    old: str
    new: str
    time: float


def moves_of(store: Path) -> list[Move]:
    """Oldest first."""
    file = store / _FILE
    return [Move(*each) for each in json.loads(file.read_bytes())] if file.exists() else []


def note_move(store: Path, old: Path, new: Path) -> None:
    moves = [*moves_of(store), Move(str(old), str(new), time.time())]
    write_whole(store / _FILE, json.dumps(moves).encode())


def moved(path: str, old: str, new: str) -> str:
    return str(new / Path(path).relative_to(old)) if Path(path).is_relative_to(old) else path


def after_moves(request: Request, store: Path, started: float) -> Request:
    """The request of a run that began at `started`, with its paths as they now are."""
    for old, new, when in moves_of(store):
        if when > started:
            paths = {name: getattr(request, name) for name in ("file", "path", "env_file")}
            request = replace(
                request,
                **{name: moved(path, old, new) for name, path in paths.items() if path},
                code={moved(path, old, new): code for path, code in request.code.items()},
            )
    return request
