"""A value that outlives runs, kept as a chain of events in the logs of the runs that changed it.

Each event is named for the one before it, and the first to claim a name has it. So neither a fork's
copy of an old change, nor a restored run from another store, can take the place of later work.
"""

import json
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from pleach.engine.events import BlobId, Emitted
from pleach.engine.steps import Step
from pleach.store import database
from pleach.store.blobs import Blobs
from pleach.store.log import Store
from pleach.store.run import Run

_FIRST = "start"
_CHANGES = """
    SELECT body FROM events JOIN runs ON run = id
    WHERE body LIKE '{"type":"step.emitted"%' AND instr(body, ?) ORDER BY number, seq
"""


@dataclass(frozen=True)
class Change:
    """One link in a ledger's chain, with the data that it recorded."""

    id: BlobId
    data: dict[str, Any]


class Ledger:
    """A named value's chain of changes, which can be read and, under a lock, added to."""

    def __init__(self, folder: Path, name: str) -> None:
        """`folder` is a project's store."""
        self._folder = folder
        self._prefix = f"{name}@"  # A node cannot emit a name with this sign.

    def latest(self) -> Change | None:
        if not Store.exists(self._folder):
            return None
        with closing(database.connect(self._folder / "log.db")) as connection:
            following: dict[str, BlobId] = {}
            for (body,) in connection.execute(_CHANGES, [f'"name":"{self._prefix}']).fetchall():
                event = json.loads(body)
                following.setdefault(event["name"], event["data"])
            id = None
            while later := following.pop(self._name_after(id), None):
                id = later
            return Change(id, Blobs(connection, self._folder / "blobs").get(id)) if id else None

    @staticmethod
    def lock(store: Store) -> FileLock:
        """Held from reading the latest change to appending the next, in whichever process."""
        return store.lock("ledger")

    def append(self, run: Run, step: Step, after: Change | None, data: dict[str, Any]) -> None:
        # Numbered, so that coming back to an earlier value gives a blob, and a name, of its own.
        number = after.data["number"] + 1 if after else 1
        blob = run.store.blobs.put({**data, "number": number})
        run.append(Emitted(step.node, step.id, self._name_after(after.id if after else None), blob))

    def appended_by(self, run: Run, step: Step) -> list[dict[str, Any]]:
        own = (each for each in run.events(Emitted) if each.step == step.id)
        return [
            run.store.blobs.get(each.data) for each in own if each.name.startswith(self._prefix)
        ]

    def _name_after(self, id: BlobId | None) -> str:
        return self._prefix + (id[:16] if id else _FIRST)
