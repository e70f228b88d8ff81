"""A copy-on-write work tree, mounted at the project's own path so that virtualenvs just work."""

from pathlib import Path

from pleach.workspace import gitdir
from pleach.workspace.isolated import IsolatedWorkspace
from pleach_sandbox import Workdir
from pleach_sandbox.folders import remove_tree


class OverlayWorkspace(IsolatedWorkspace):
    def _written(self) -> Path:
        # It is written where it will stay. Were it moved on freezing, a crash just after the move
        # would resume the step without its files.
        upper = self.site.project.layers.files(self.site.name)
        upper.mkdir(parents=True, exist_ok=True)
        return upper

    def _workdir(self) -> Workdir:
        return self._mounted(self._below.layers, self._written(), self.site.scratch / "git")

    def _trial_workdir(self) -> Workdir:
        git_dir = self.site.scratch / "trial-git"
        remove_tree(git_dir)
        return self._mounted(self._view().layers, None, git_dir)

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
