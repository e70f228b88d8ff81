"""A copy-on-write work tree, mounted at the project's own path so that virtualenvs just work."""

from pathlib import Path

from pleach.engine.events import Snapshot
from pleach.workspace import gitdir
from pleach.workspace.interface import Site, Workspace
from pleach.workspace.snapshot import freeze
from pleach_sandbox import Workdir
from pleach_sandbox.folders import remove_tree


class OverlayWorkspace(Workspace):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        assert site.source and site.base  # noqa: PT018
        self._source, self._base = site.source, site.base
        self._lower = site.project.stack(site.source).layers
        # It is written where it will stay. Were it moved on freezing, a crash just after the move
        # would resume the step without its files.
        self._upper = site.project.layers.files(site.name)

    def _workdir(self) -> Workdir:
        self._upper.mkdir(parents=True, exist_ok=True)
        return self._mounted(self._lower, self._upper, self.site.scratch / "git")

    def _trial_workdir(self) -> Workdir:
        git_dir = self.site.scratch / "trial-git"
        remove_tree(git_dir)
        written = [self._upper] if self._upper.exists() else []
        return self._mounted([*self._lower, *written], None, git_dir)

    def _freeze(self, message: str) -> Snapshot | None:
        if not self._upper.exists():
            return None
        return freeze(self.site.project, self._source, self.site.name, message)

    def _mounted(self, lower: list[Path], upper: Path | None, git_dir: Path) -> Workdir:
        project = self.site.project
        borrowed = gitdir.borrowed_objects(project)
        inside = {path: Path(f"/run/pleach/objects-{n}") for n, path in enumerate(borrowed)}
        if not git_dir.exists():
            gitdir.prepare(project, git_dir, self._source, self._base, inside.__getitem__)
        return Workdir(
            project.root,
            lower,
            upper,
            writable={project.root / ".git": git_dir},
            read_only={at: path for path, at in inside.items()},
        )
