"""The files that steps wrote in a shared workspace, which the project elsewhere does not have.

Those in the diff travel as trees, and the others as items. Restoring writes only to the store, so
they wait in the run's folder until it is resumed.
"""

from pathlib import Path

from pleach.integrations.bundles import items
from pleach.integrations.bundles.archive import Reader, Writer
from pleach.integrations.bundles.manifest import Item, Items
from pleach.projects.shared_changes import backups_of, in_the_diff
from pleach.store.run import Run
from pleach.store.run_import import INCOMING
from pleach.workspace.files.paths import classify, is_git_metadata
from pleach.workspace.files.stack import LayerWriter, Stack
from pleach.workspace.project import Project


def save(writer: Writer, project: Project, run: Run) -> Items:
    """Saves them as they are in the project now, since that is what the next step would find."""
    view, paths = Stack([project.root]), set[str]()
    if (incoming := run.folder / INCOMING).exists():
        paths.update(Stack([incoming]).files(""))
        view = view.under(incoming)
    for backup in backups_of(project, run):
        made = (path for path, (old, _) in backup.folders.items() if old is None)
        paths.update(backup.stamps, (path for path in made if not view.children(path)))
    return {
        path: items.item_for(writer, found) if (found := view.find(path)) else Item("removed")
        for path in sorted(paths - in_the_diff(project, run))
        if not is_git_metadata(path) and classify(path, view.find)[0] != "cache"
    }


def restore(reader: Reader, project: Project, folder: Path) -> None:
    """`folder` will be the run's own."""
    below, layer = Stack([project.root]), folder / INCOMING
    layer.mkdir(parents=True)
    old_root = Path(reader.manifest.project)
    writer = LayerWriter(layer, below)
    items.lay_out(reader, reader.manifest.shared_files, writer, below, old_root, project.root)
