"""Snapshots that exist only to be checked, such as the result's code under the base's tests."""

from collections.abc import Collection

from pleach.engine.events import Snapshot
from pleach.workspace.project import Project
from pleach.workspace.snapshots.freeze import write_layer


class Variants:
    """Makes them, each as a layer on another snapshot, and discards them all at the end."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._layers: list[str] = []

    def with_tree(self, source: Snapshot, tree: str) -> Snapshot:
        """The ignored files of `source`, with the tracked ones of that tree or commit."""
        objects = self._project.objects
        if (tree := objects.tree(tree)) == objects.tree(source.commit):
            return source
        layer = self._sealed(write_layer(self._project, source, tree), source)
        return Snapshot(objects.commit(tree, [source.commit], "To be checked"), layer)

    def reverted(
        self, source: Snapshot, base: Snapshot, ignored: Collection[str], touched: Collection[str]
    ) -> Snapshot:
        """With those ignored files as the base has them, and `touched` as if just written."""
        project = self._project
        layer = write_layer(project, source, source.commit, project.stack(base), ignored, touched)
        return Snapshot(source.commit, self._sealed(layer, source))

    def discard(self) -> None:
        while self._layers:
            self._project.layers.discard(self._layers.pop())

    def _sealed(self, layer: str, below: Snapshot) -> str:
        self._layers.append(layer)
        self._project.layers.seal(layer, below.layer)
        return layer
