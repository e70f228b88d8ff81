"""A copy-on-write work tree, mounted at the project's own path so that virtualenvs just work."""

import asyncio
from pathlib import Path

from pleach.workspace import gitdir
from pleach.workspace.isolated import IsolatedWorkspace
from pleach.workspace.stack import Stack, is_folder
from pleach_sandbox import Overlay, Sandbox, Workdir, has_unfinished_rename
from pleach_sandbox.folders import remove_tree


class OverlayWorkspace(IsolatedWorkspace):
    async def release(self) -> None:
        await super().release()
        if self.site.project.layers.files(self.site.name).exists():
            workdir = await asyncio.to_thread(self._workdir)
            if has_unfinished_rename(workdir):
                async with Sandbox.open(self.site.policy, workdir, self.site.scratch):
                    pass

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
        return self._mounted(self._below, self._written(), self.site.scratch / "git")

    def _trial_workdir(self) -> Workdir:
        git_dir = self.site.scratch / "trial-git"
        remove_tree(git_dir)
        return self._mounted(self._view(), None, git_dir)

    def _mounted(self, lower: Stack, upper: Path | None, git_dir: Path) -> Workdir:
        root, view = self.site.project.root, self._view()
        if not git_dir.exists():
            gitdir.prepare(self.site, git_dir, self._source)
        nested, read_only = {}, gitdir.borrowed_objects(self.site)
        for path, live in view.in_place.items():
            # The user's own folder is the bottom layer, so even there a write never reaches it.
            holders = [Path(holder) for holder in view.holders_of(path)]
            if holders[:1] == [live]:
                nested[live] = (
                    Overlay(holders[:-1], holders[-1]) if upper else Overlay(holders, None)
                )
            elif (found := view.file(path)) and Path(found) == live:
                read_only[live] = live
        return Workdir(
            root, lower.layers, upper, {root / ".git": git_dir}, read_only, nested=nested
        )
