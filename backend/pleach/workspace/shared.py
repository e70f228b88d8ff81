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
from pleach.workspace.worktree import check_out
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
        return Workdir(self.site.project.root, read_only=self._git)

    def _trial_workdir(self) -> Workdir:
        project = self.site.project
        if self.site.backend == "overlay":
            return Workdir(project.root, [project.root], read_only=self._git)
        if self.site.base:
            now = capture(project).snapshot
            return check_out(self.site, "trial", project.stack(now), now, afresh=True)
        return Workdir(project.root, read_only={project.root: project.root, **self._git})

    def _freeze(self, message: str) -> None:
        return None

    @property
    def _git(self) -> dict[Path, Path]:
        project = self.site.project
        git = [project.root / ".git", project.git_dir] if project.git_dir else []
        return {path: path for path in git}


def mark_of(project: Project, name: str) -> Path:
    """Holds the project as a step found it. It is a file so that it outlives a crash."""
    return project.scratch(name) / "before.json"


def marked(project: Project, name: str) -> Snapshot | None:
    mark = mark_of(project, name)
    return msgspec.json.decode(mark.read_bytes(), type=Snapshot) if mark.exists() else None


def changed_since_mark(project: Project, name: str) -> tuple[str, str] | None:
    """The trees before and after, if they differ."""
    if not (before := marked(project, name)):
        return None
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
