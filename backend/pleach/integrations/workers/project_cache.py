"""What a worker keeps of one project: contents, layers and commits. It fetches what it lacks."""

import threading
from collections.abc import Sequence
from pathlib import Path

import pygit2
from pygit2.enums import ObjectType

from pleach.engine.events import Snapshot
from pleach.integrations.bundles.manifest import Items, is_safe_name
from pleach.integrations.workers import content_store, protocol
from pleach.integrations.workers.replica import OwnerLink
from pleach.workspace.files.stack import Stack
from pleach.workspace.project import Project

_OBJECTS_IN_A_CALL = 200


class ProjectCache:
    """One step's use of the folder in which a worker caches a project.

    Steps share the folder, and take turns to add to it.
    """

    def __init__(
        self, folder: Path, turn: threading.Lock, link: OwnerLink, told: protocol.Briefing
    ):
        self._link, self._turn = link, turn
        self.content_store = content_store.ContentStore(folder / "files")
        self.fetched_files = self.fetched_bytes = 0
        # At the owner's path, which virtualenvs name. What this machine has there is another's.
        self.project = Project(Path(told.root), folder, data=tuple(told.settings["data"]))
        self.project.git, self.project.ignore_rules = None, told.ignore_rules

    def fetch(self, snapshot: Snapshot, stack: Sequence[str]) -> None:
        # A stack that was flattened lacks the snapshot's own layer, which then adds nothing.
        layers = list(dict.fromkeys((*stack, snapshot.layer)))
        with self._turn:
            for below, id in zip([None, *layers], layers, strict=False):
                self._fetch_layer(id, below, is_empty=id not in stack)
            self._fetch_commits(snapshot.commit, self.project.stack(snapshot))

    def fetch_contents(self, items: Items) -> None:
        content_store.require_safe_paths(items)
        with self._turn:
            self._fetch_contents(items)

    def deliver(self, items: Items) -> None:
        contents = (
            (each, self.content_store.path_of(each)) for each in content_store.contents_of(items)
        )
        for parcel in content_store.parcels(contents):
            self._link.ask(protocol.Deliver(parcel))

    def _fetch_contents(self, items: Items) -> None:
        if lacking := self.content_store.lacks(items):
            self._link.ask(protocol.Want(lacking))
            while parcel := self._link.ask(protocol.NextParcel(), content_store.Parcel):
                self.content_store.receive(parcel)
                self.fetched_bytes += sum(len(piece.data) for piece in parcel)
            self.fetched_files += len(lacking)

    def _fetch_layer(self, id: str, below: str | None, is_empty: bool) -> None:
        layers = self.project.layers
        if not is_safe_name(id):
            raise ValueError(f"{id!r} is no name of a layer")
        if not layers.is_whole(id):
            items = {} if is_empty else self._link.ask(protocol.ListLayer(id), Items)
            self._fetch_contents(items)
            content_store.write_layer(
                self.content_store, items, self.project, layers.stack(below), id
            )
            layers.seal(id, below)

    def _fetch_commits(self, top: str, view: Stack) -> None:
        """Parents first, so that a commit which is here has all that it needs."""
        objects, pending, listed = self.project.objects, [top], dict[str, protocol.Commit]()
        while pending:
            if objects.has(id := pending.pop()):
                continue
            if id in listed:
                self._fetch_objects(listed.pop(id), view)
            else:
                listed[id] = self._link.ask(protocol.ListCommit(id), protocol.Commit)
                pending += (id, *listed[id].parents)

    def _fetch_objects(self, commit: protocol.Commit, view: Stack) -> None:
        objects, lacking = self.project.objects, {}
        for id, kind, path in commit.objects:
            if kind == "blob" and not objects.has(id) and (found := view.file(path)):
                objects.add_file(found.path)  # Most have just come, in a layer.
            if not objects.has(id):
                lacking[id] = ObjectType[kind.upper()]
        repository, ids = pygit2.Repository(objects.folder), list(lacking)
        for start in range(0, len(ids), _OBJECTS_IN_A_CALL):
            some = ids[start : start + _OBJECTS_IN_A_CALL]
            raw = self._link.ask(protocol.GetObjects(some), list[bytes])
            for id, data in zip(some, raw, strict=True):
                if str(repository.write(lacking[id], data)) != id:
                    raise ValueError(f"the Git object {id[:12]} does not match its hash")
                self.fetched_bytes += len(data)
