"""Works in the project folder itself, still sandboxed, with the real `.git` read-only."""

import asyncio
from pathlib import Path

import msgspec

from pleach.engine.events import Snapshot
from pleach.store.blobs import write_whole
from pleach.workspace.base import capture
from pleach.workspace.interface import Workspace
from pleach.workspace.objects import Entry
from pleach.workspace.project import Project
from pleach_sandbox import Workdir


class SharedWorkspace(Workspace):
    async def close(self) -> None:
        await self.release()
        if span := await asyncio.to_thread(changed_since_mark, self.site.project, self.site.name):
            self.site.on_change(*span)
        mark_of(self.site.project, self.site.name).unlink(missing_ok=True)

    def forget(self) -> None:
        """What was done to the project stays done."""

    def _workdir(self) -> Workdir:
        if self.site.disposable:
            return self._trial_workdir()
        mark = mark_of(self.site.project, self.site.name)
        if self.site.base and not mark.exists():
            write_whole(mark, msgspec.json.encode(capture(self.site.project).snapshot))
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


def mark_of(project: Project, name: str) -> Path:
    """Holds the project as a step found it. It is a file so that it outlives a crash."""
    return project.scratch(name) / "before.json"


def changed_since_mark(project: Project, name: str) -> tuple[str, str] | None:
    """The trees before and after, if they differ."""
    if not mark_of(project, name).exists():
        return None
    before = msgspec.json.decode(mark_of(project, name).read_bytes(), type=Snapshot)
    objects, after = project.objects, capture(project).snapshot
    old, new = project.stack(before), project.stack(after)
    # A change to the ignore rules makes files seem to come or go, and undo would act on that.
    corrections: dict[str, Entry | None] = {}
    for path, was, now in objects.changes(before.commit, after.commit):
        if was is None and old.file(path):
            corrections[path] = None
        elif now is None and (still_there := new.file(path)):
            corrections[path] = objects.add_file(still_there.path)
    trees = objects.tree(before.commit), objects.edited(objects.tree(after.commit), corrections)
    return trees if trees[0] != trees[1] else None
