"""What the backends that keep a step apart from the project have in common."""

import asyncio
from abc import abstractmethod
from pathlib import Path

from pleach.engine.events import Snapshot
from pleach.workspace.backends.interface import Site, TrialWrites, Workspace
from pleach.workspace.files.paths import classify, folders_of
from pleach.workspace.files.stack import Stack, alike, make_readable
from pleach.workspace.git.objects import TreeIndex
from pleach.workspace.snapshots.fingerprint import fingerprint, own_bytecode
from pleach.workspace.snapshots.freeze import freeze, touched_paths, tracked_edits
from pleach_sandbox.folders import remove_tree


class IsolatedWorkspace(Workspace):
    """The base of the workspaces whose writes go to a layer, and never to the project."""

    def __init__(self, site: Site) -> None:
        super().__init__(site)
        assert site.source and site.base  # noqa: PT018
        self._source, self._base = site.source, site.base
        self._below = site.project.stack(site.source)

    async def untouched(self, paths: list[str]) -> list[str]:
        """Those of `paths` that the step has neither written nor removed."""
        await self.release()
        view = await asyncio.to_thread(self._view)
        pairs = ((path, self._below.file(path), view.file(path)) for path in paths)
        return [path for path, old, new in pairs if old and new and old.path == new.path]

    async def tree(self) -> str:
        await self.release()
        return (await asyncio.to_thread(self._as_they_are))[1].commit

    async def has_edits(self) -> bool:
        return await self.tree() != self.site.project.objects.tree(self._source.commit)

    async def fingerprint(self) -> str:
        await self.release()
        view, files = await asyncio.to_thread(self._as_they_are)
        project = self.site.project
        return await asyncio.to_thread(fingerprint, project, self._base, view, files.commit)

    async def own_bytecode(self) -> list[str]:
        await self.release()
        view, files = await asyncio.to_thread(self._as_they_are)
        project = self.site.project
        return await asyncio.to_thread(own_bytecode, project, self._base, view, files.commit)

    async def written_in_trial(self) -> TrialWrites:
        def compare() -> TrialWrites:
            project, (view, before) = self.site.project, self._as_they_are()
            then, after = self._on_top(view, before, self._trial_layer(view))
            changes = project.objects.changes(before.commit, after.commit)
            tracked, users = TreeIndex(project.objects, before.commit), project.stack(self._base)
            remade = {
                next((place for place in folders_of(path) if not tracked.get(place)), path)
                for path in touched_paths(then, view)
                if (old := view.file(path)) and not (tracked.get(path) or users.file(path))
                if classify(path, view.find)[0] == "file" and not alike(old, then.file(path))
            }
            return TrialWrites({path: entry for path, _, entry in changes}, sorted(remade))

        try:
            return await asyncio.to_thread(compare)
        finally:
            await asyncio.to_thread(remove_tree, self._trial_writes)

    def _as_they_are(self) -> tuple[Stack, Snapshot]:
        return self._on_top(self._below, self._source, self._written())

    def _on_top(self, below: Stack, source: Snapshot, layer: Path) -> tuple[Stack, Snapshot]:
        """With a layer that is not frozen. The snapshot has only a tree for its commit."""
        make_readable(layer)
        project, view = self.site.project, below.under(layer)
        edits = tracked_edits(project, self._base, source, view, touched_paths(view, below))
        return view, Snapshot(project.objects.edited(source.commit, edits), source.layer)

    @property
    def _trial_writes(self) -> Path:
        return self.site.scratch / "trial-writes"

    def _view(self) -> Stack:
        return self._below.under(self._written())

    def _freeze(self, message: str) -> Snapshot | None:
        self._written()
        return freeze(self.site.project, self._base, self._source, self.site.name, message)

    @abstractmethod
    def _trial_layer(self, below: Stack) -> Path:
        """What the last trial wrote, as a layer. It may lack caches and dependencies."""

    @abstractmethod
    def _written(self) -> Path:
        """What the step has changed so far, as the unsealed layer that has the site's name."""
