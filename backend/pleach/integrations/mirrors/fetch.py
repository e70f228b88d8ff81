"""Lists and restores the runs that mirrors hold. A mirror is believed no more than a bundle is."""

import json
import re
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import IO

import msgspec

from pleach import __version__
from pleach.errors import InputError, PleachError, listed
from pleach.integrations.bundles.archive import Reader, Writer, refusing_malformed
from pleach.integrations.bundles.manifest import EVENTS, FORMAT, Manifest
from pleach.integrations.bundles.restore import Restored, Terms, restore_log
from pleach.integrations.mirrors.addresses import Address
from pleach.integrations.mirrors.interface import Entry, Mirror
from pleach.projects.handle import ProjectHandle
from pleach.store.request import Request
from pleach.store.run import iso_time

_RUN_ID = re.compile(r"[0-9a-f]{8}")
_PAGE = 1000


@dataclass(frozen=True)
class Held:
    """A summary of one run that a mirror holds."""

    id: str
    events: int
    started: str | None = None
    """None, like the rest, if its first entry cannot be read."""
    project: str | None = None
    goal: str | None = None


def held_by(address: Address, most: int) -> list[Held]:
    """Newest first."""
    with address.connected() as mirror:
        return [_held(mirror, id) for id in _run_ids(mirror)[:most]]


def restore(
    handle: ProjectHandle, addresses: Sequence[Address], name: str, terms: Terms
) -> Restored:
    """From the mirror that has most of the run. `name` is its id, or a unique prefix."""
    address, id, failures = _fullest(addresses, name)
    cause = f"the copy of run {id} in {address.name} is damaged"
    hint = "try another mirror; if a newer Pleach sent it, upgrade this one"
    entries: list[Entry] = []
    with address.connected() as mirror, refusing_malformed(cause, hint):
        while page := mirror.read(id, len(entries), _PAGE):
            for entry in page:
                if (entry.run, entry.seq) != (id, len(entries) + 1):
                    raise ValueError(f"event {len(entries) + 1} is missing")
                entries.append(entry)
        if len(entries) < mirror.length(id) and not mirror.read(id, len(entries), 1):
            raise ValueError(f"event {len(entries) + 1} is missing")
    with refusing_malformed(cause, hint), tempfile.TemporaryFile() as file:
        _pack(id, entries, file)
        with zipfile.ZipFile(file) as archive:
            restored = restore_log(handle, Reader(archive), terms)
    unasked = (f"Another may hold more of it, but {failure.cause}" for failure in failures)
    return replace(restored, notes=[f"It came from {address.name}.", *unasked, *restored.notes])


def _fullest(addresses: Sequence[Address], name: str) -> tuple[Address, str, list[PleachError]]:
    """The mirror with most of the run, the run's id, and the failures of the other mirrors."""
    copies, failures = [], []
    for address in addresses:
        try:
            with address.connected() as mirror:
                ids = [id for id in _run_ids(mirror) if name and id.startswith(name)]
                copies += [(mirror.length(id), id, address) for id in ids]
        except PleachError as failure:
            failures.append(failure)
    if not copies:
        lacking = InputError(f"no mirror holds run `{name}`", "`pleach mirror list` lists theirs")
        raise failures[0] if failures else lacking
    if len(meant := sorted({id for _, id, _ in copies})) > 1:
        raise InputError(f"`{name}` could mean {listed(meant)}", "give more of the id")
    _, id, address = max(copies, key=lambda copy: copy[0])
    return address, id, failures


def _pack(id: str, entries: Sequence[Entry], file: IO[bytes]) -> None:
    """Writes the entries as a bundle with no files, so that there is one way into the store."""
    blobs = {name: text for entry in entries for name, text in entry.blobs.items()}
    project = next((entry.project for entry in reversed(entries) if entry.project), "")
    lines = ({"time": entry.time, "event": entry.event} for entry in entries)
    with zipfile.ZipFile(file, "w") as archive:
        writer = Writer(archive)
        writer.add(EVENTS, msgspec.json.Encoder().encode_lines(lines))
        for name, text in blobs.items():
            writer.add(f"blobs/{name}", text.encode())
        writer.finish(Manifest(FORMAT, __version__, id, project, blobs=list(blobs)))


def _run_ids(mirror: Mirror) -> list[str]:
    return [id for id in mirror.runs() if _RUN_ID.fullmatch(id)]


def _held(mirror: Mirror, id: str) -> Held:
    length = mirror.length(id)
    with suppress(ValueError, LookupError, TypeError, OverflowError):
        (first,) = mirror.read(id, 0, 1)
        request = msgspec.convert(json.loads(first.blobs[first.event["request"]]), Request)
        return Held(id, length, iso_time(first.time), first.project, request.title)
    return Held(id, length)
