"""An empty folder in a sandbox, for an outside agent whose node does not work on the project."""

from pleach.workspace.backends.interface import Workspace
from pleach_sandbox import Workdir


class EmptyWorkspace(Workspace):
    """A workspace with none of the project's files in it."""

    async def close(self) -> None:
        await self.release()
        self.site.project.clear_scratch(self.site.name)

    def _workdir(self) -> Workdir:
        folder = self.site.scratch / "empty"
        folder.mkdir(exist_ok=True)
        source = folder if self.site.policy.can_mount else None
        return Workdir(self.site.seen_at(folder, "empty"), source=source)

    def _trial_workdir(self) -> Workdir:
        return self._workdir()

    def _freeze(self, message: str) -> None:
        return None
