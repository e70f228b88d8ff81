"""Tells whether a bundle belongs to this project."""

from pleach.errors import InputError
from pleach.integrations.bundles.manifest import Manifest
from pleach.workspace.git.objects import EMPTY_TREE, Objects, TreeIndex
from pleach.workspace.project import Project


def identifying_commits(project: Project) -> list[str]:
    head = project.head()
    if head is None:
        return []
    first = project.users_git.line("rev-list", "--max-parents=0", head, "--").split()
    return list(dict.fromkeys([head, *first]))


def require_same_project(project: Project, now: str, manifest: Manifest, theirs: Objects) -> None:
    """Looks for a commit in common, or else for files, since a shallow clone may share none."""
    # Not by asking for each, which would make a partial clone fetch it.
    known = project.git.line("rev-list", "--all", "--").split() if project.git else []
    if not set(manifest.commits).isdisjoint(known):
        return
    here = TreeIndex(project.objects, now)
    base = theirs.changes(EMPTY_TREE, manifest.snapshots[0].commit)
    same = [here.get(path) == entry for path, _, entry in base]
    if same and 2 * sum(same) <= len(same):
        raise InputError(
            f"run {manifest.run} is from another project: {manifest.project} shares no commit "
            f"with {project.root}, and {sum(same):,} of its {len(same):,} files",
            "restore it in a clone of that project, or here all the same with `--force`",
        )
