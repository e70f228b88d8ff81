"""A copy-on-write work tree, mounted at the project's own path so that virtualenvs just work."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pleach.engine.events import Snapshot
from pleach.workspace.backends import gitdir
from pleach.workspace.backends.isolated import IsolatedWorkspace
from pleach.workspace.files.stack import Stack, is_folder, make_readable
from pleach_sandbox import Overlay, Sandbox, Workdir, has_unfinished_rename
from pleach_sandbox.folders import remove_tree


class OverlayWorkspace(IsolatedWorkspace):
    """A workspace that mounts its source's layers, with a new one on top for the writes."""

    _is_unfinished = False

    async def release(self) -> None:
        await super().release()
        if self.site.project.layers.files(self.site.name).exists():
            workdir = await asyncio.to_thread(lambda: self._mounted(self._below, self._written()))
            if has_unfinished_rename(workdir):
                async with Sandbox.open(self.site.policy, workdir, self.site.scratch):
                    pass

    async def close(self) -> None:
        await super().close()
        if self._is_unfinished:
            await asyncio.to_thread(self._sum_up)

    def _freeze(self, message: str) -> Snapshot | None:
        self._is_unfinished = False
        return super()._freeze(message)

    def _sum_up(self) -> None:
        """So that a resume can tell whether the files are still as the step left them."""
        with suppress(OSError):  # The disk may be full, and that must not hide why it stopped.
            make_readable(self._written())
            self.site.project.layers.checksums(self.site.name).write()

    def _written(self) -> Path:
        # It is written where it will stay. Were it moved on freezing, a crash just after the move
        # would resume the step without its files.
        upper = self.site.project.layers.files(self.site.name)
        if not upper.exists():
            draft, writer = self.site.project.layers.begin(self._below)
            for path in self._below.in_place:
                if is_folder(self._below.find(path)):
                    writer.folder(path)
            self.site.project.layers.rename(draft, self.site.name)
        return upper

    def _workdir(self) -> Workdir:
        self._is_unfinished = not self.site.disposable
        self.site.project.layers.checksums(self.site.name).discard()
        return self._with_git(self._mounted(self._below, self._written()), "git")

    def _trial_workdir(self) -> Workdir:
        remove_tree(self.site.scratch / "trial-git")
        remove_tree(self._trial_writes)
        self._trial_writes.mkdir()
        workdir = replace(self._mounted(self._view(), None), upper=self._trial_writes)
        return self._with_git(workdir, "trial-git")

    def _trial_layer(self, below: Stack) -> Path:
        return self._trial_writes

    def _with_git(self, workdir: Workdir, name: str) -> Workdir:
        return replace(
            workdir,
            writable={workdir.path / ".git": self.site.scratch / name},
            read_only={**gitdir.borrowed_objects(self.site), **workdir.read_only},
            furnish=gitdir.reserve(self.site, self.site.scratch / name, self._source),
        )

    def _mounted(self, lower: Stack, upper: Path | None) -> Workdir:
        view, nested, read_only = self._view(), {}, {}
        for path, live in view.in_place.items():
            # The user's own folder is the bottom layer, so even there a write never reaches it.
            holders = [Path(holder) for holder in view.holders_of(path)]
            if holders[:1] == [live]:
                nested[live] = (
                    Overlay(holders[:-1], holders[-1]) if upper else Overlay(holders, None)
                )
            elif (found := view.file(path)) and Path(found) == live:
                read_only[live] = live
        root = self.site.project.root
        return Workdir(root, lower.layers, upper, read_only=read_only, nested=nested)
