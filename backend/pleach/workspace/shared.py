"""Works in the project folder itself, still sandboxed, with the real `.git` read-only."""

import asyncio

from pleach.workspace.base import capture
from pleach.workspace.interface import Site, Workspace
from pleach_sandbox import Workdir


class SharedWorkspace(Workspace):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        # Kept in a file, so that what a step did before a crash can still be shown and undone.
        self._before = site.scratch / "before"

    async def close(self) -> None:
        await self.release()
        if self._before.exists():
            before, after = self._before.read_text(), await asyncio.to_thread(self._tree)
            if before != after:
                self.site.on_change(before, after)
            self._before.unlink()

    def forget(self) -> None:
        """What was done to the project stays done."""

    def _workdir(self) -> Workdir:
        if self.site.disposable:
            return self._trial_workdir()
        if self.site.base and not self._before.exists():
            self._before.write_text(self._tree())
        return self._mounted(lower=False)

    def _trial_workdir(self) -> Workdir:
        return self._mounted(lower=True)

    def _freeze(self, message: str) -> None:
        return None

    def _mounted(self, lower: bool) -> Workdir:
        project = self.site.project
        git = [project.root / ".git", project.git_dir] if project.git_dir else []
        layers = [project.root] if lower else []
        return Workdir(project.root, layers, read_only={path: path for path in git})

    def _tree(self) -> str:
        project = self.site.project
        return project.objects.tree(capture(project).snapshot.commit)
