"""Brings a mirror up to date with a run, and remembers which mirrors a run is meant for."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

import msgspec

from pleach.engine.events import RunCollected
from pleach.errors import PleachError
from pleach.graph.escaping import encodable
from pleach.integrations.bundles.records import blobs_named_in
from pleach.integrations.mirrors.addresses import Address
from pleach.integrations.mirrors.interface import Entry, Mirror
from pleach.projects.handle import ProjectHandle
from pleach.store.log import Store
from pleach.store.run import Record, Run

_BATCH_ENTRIES = 500
_BATCH_BYTES = 2_000_000


class Diverged(PleachError):
    """A mirror holds other events under this run's id, so nothing can be appended to it."""

    def __init__(self, address: Address, run: str) -> None:
        super().__init__(
            f"the mirror {address.name} holds another history of run {run}, and keeps it",
            f"`pleach mirror restore {run} --copy` brings that one here under a new id",
        )


@dataclass(frozen=True)
class Pushed:
    """What was sent to one mirror, and what went wrong."""

    mirror: str
    runs: int
    """Those that it now holds in full."""
    sent: int
    """The events that it lacked."""
    problems: list[PleachError]


def push(handle: ProjectHandle, address: Address, ids: Sequence[str]) -> Pushed:
    sync, runs, sent = SyncState(handle.store, address), 0, 0
    problems: list[PleachError] = []
    try:
        with address.connected() as mirror:
            for id in ids:
                try:
                    sent += Sender(mirror, sync, Run(handle.store, id), handle.root).send()
                    runs += 1
                except PleachError as refusal:
                    problems.append(refusal)
    except PleachError as failure:
        problems.append(failure)
    return Pushed(address.name, runs, sent, problems)


class SyncState:
    """The record of which runs are meant for one mirror.

    A file in a run's folder says that it goes to this mirror, and how long it was when sent.

    So a later run knows what to catch up on, and sends no run that was never meant for the mirror.
    What is missing is always asked of the mirror itself.
    """

    def __init__(self, store: Store, address: Address) -> None:
        self.address = address
        self._store = store
        self._name = f"mirror-{sha256(address.name.encode(errors='replace')).hexdigest()[:16]}"

    def note(self, run: str, length: int) -> None:
        with suppress(OSError):  # No reason to stop a run.
            (self._store.folder / "runs" / run / self._name).write_text(str(length))

    def behind(self) -> list[str]:
        """The runs with unsent events, less those that are going on, whose owners send them."""
        found = []
        for file in self._store.folder.glob(f"runs/*/{self._name}"):
            run, length = file.parent.name, file.read_text()
            with suppress(PleachError):  # A damaged run is for `doctor` to report.
                more = self._store.records(run, int(length) if length.isdecimal() else 0, most=1)
                if more and not self._store.is_owned(run):
                    found.append(run)
        return found


class Sender:
    """Appends to one mirror the events of one run that it lacks."""

    def __init__(self, mirror: Mirror, sync: SyncState, run: Run, project: Path) -> None:
        self._mirror = mirror
        self._sync = sync
        self._run = run
        self._project = encodable(str(project))
        self._sent = 0
        """How long the mirror's copy was when this last added to it."""
        self._blobs: set[bytes] = set()

    def send(self) -> int:
        """Returns how many events the mirror lacked."""
        run, records, count = self._run, _for_a_mirror(self._run.records), 0
        while True:
            if (held := self._mirror.length(run.id)) != self._sent:
                self._require_same_history(records[:held])
                self._blobs.clear()
            if held >= len(records):
                break
            batch = list(self._batch(records[held : held + _BATCH_ENTRIES]))
            if self._mirror.append(batch):
                self._sent, count = batch[-1].seq, count + len(batch)
            else:
                self._sent = -1
        if held == len(records):  # With more, the run has gone on elsewhere.
            self._mirror.draw(run)
        self._sync.note(run.id, len(run.records))
        return count

    def _require_same_history(self, shared: Sequence[Record]) -> None:
        """By the time and type of the last event in common.

        Two histories that have parted never again log an event in the same microsecond. The rest
        of an event cannot tell: a restored run names other requests, and is still the same run.
        """
        for ours in shared[-1:]:
            found = self._mirror.read(ours.run, ours.seq - 1, 1)
            theirs = [(entry.seq, entry.time, entry.event.get("type")) for entry in found]
            if theirs != [(ours.seq, ours.time, ours.event.__struct_config__.tag)]:
                self._sync.note(ours.run, len(self._run.records))  # Trying again cannot help.
                raise Diverged(self._sync.address, ours.run)

    def _batch(self, records: Sequence[Record]) -> Iterator[Entry]:
        size = 0
        for record in records:
            body = msgspec.json.encode(record.event)
            named = blobs_named_in(body, self._run.store.blobs, self._blobs)
            blobs = {id: data.decode() for id, data in named}
            project = self._project if hasattr(record.event, "request") else ""
            event = msgspec.json.decode(body)
            yield Entry(record.run, record.seq, record.time, event, blobs, project)
            size += len(body) + sum(map(len, blobs.values()))
            if size > _BATCH_BYTES:
                return


def _for_a_mirror(records: list[Record]) -> list[Record]:
    """That one machine has dropped a run's files must not end the run for every other."""
    end = len(records)
    while isinstance(records[end - 1].event, RunCollected):
        end -= 1
    return records[:end]
