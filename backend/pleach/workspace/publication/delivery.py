"""Works out what publishing as files would write, without writing anything."""

import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from pathspec import GitIgnoreSpec

from pleach.engine.events import Snapshot
from pleach.errors import PleachError, listed
from pleach.workspace.files.paths import classify, is_within
from pleach.workspace.files.stack import Found, alike
from pleach.workspace.git.merge import replay
from pleach.workspace.git.objects import TreeIndex
from pleach.workspace.project import Project
from pleach.workspace.publication.journal import Versions
from pleach.workspace.snapshots.base import capture
from pleach.workspace.snapshots.freeze import with_tree


@dataclass(frozen=True)
class Delivery:
    """The files that a publication would write, and those that it would hold back."""

    found: Snapshot
    """The project as it is now."""
    result: Snapshot
    """The run's result, merged with whatever the user has changed since the run started."""
    tracked: Versions
    ignored: Versions
    withheld: list[str]
    """Ignored files and dependency folders that the run changed, and that stay as they are."""


def prepare(
    project: Project,
    base: Snapshot,
    result: Snapshot,
    outputs: Sequence[str],
    with_ignored: bool,
    replaceable: Collection[str] = (),
    stale: Collection[str] = (),
) -> Delivery:
    """`replaceable` are ignored files of the base that an earlier version of the run delivered.

    `stale` are new ones, or their folders, that were built from other source than the result's.
    """
    refuse_during_an_operation(project)
    now = capture(project).snapshot
    merged = replay(project.objects, base.commit, result.commit, onto=now.commit)
    if not merged.clean:
        raise PleachError(
            f"nothing was written: you and the run both changed {listed(merged.conflicts)}",
            "set your changes there aside, then `pleach publish` again; the result is kept",
        )
    result = with_tree(project, result, merged.tree, "Take in the user's changes")
    declared = GitIgnoreSpec.from_lines(outputs)
    ignored, withheld = {}, set()
    for path, (before, after), kind, place in ignored_changes(project, base, result):
        outdated = next((each for each in stale if is_within(path, each)), None)
        is_new = kind == "file" and before is None and not outdated
        if declared.match_file(path) or is_new or (kind != "cache" and with_ignored):
            ignored[path] = before, after
        elif kind != "cache":
            withheld.add(outdated or place)
    was, there, will_be = map(project.stack, (base, now, result))
    for path in replaceable:
        before, after = was.file(path), will_be.file(path)
        if before and alike(before, there.file(path)) and not alike(before, after):
            ignored[path] = before, after
            withheld.discard(path)
    return Delivery(now, result, versions_between(project, now, result), ignored, sorted(withheld))


def ignored_changes(
    project: Project, base: Snapshot, result: Snapshot
) -> Iterator[tuple[str, tuple[Found | None, Found | None], str, str]]:
    """Each ignored file that the run changed: its versions, and what `classify` says of it."""
    was, will_be = project.stack(base), project.stack(result)
    tracked = TreeIndex(project.objects, result.commit)
    for path in set(project.layers.ignored_changes(result.layer)):
        versions = was.file(path), will_be.file(path)
        if not tracked.get(path) and not alike(*versions):
            yield path, versions, *classify(path, will_be.find)


def versions_between(project: Project, before: Snapshot, after: Snapshot) -> Versions:
    old, new = project.stack(before), project.stack(after)
    return {
        path: (old.file(path) if was else None, new.file(path) if will_be else None)
        for path, was, will_be in project.objects.changes(before.commit, after.commit)
    }


def refuse_during_an_operation(project: Project) -> None:
    """Aborting any of these resets the work tree, which would take the result with it."""
    if project.git is None:
        return
    git_dir = project.git.line("rev-parse", "--absolute-git-dir")
    marks = {
        "MERGE_HEAD": "merge",
        "rebase-merge": "rebase",
        "rebase-apply": "rebase",
        "CHERRY_PICK_HEAD": "cherry-pick",
        "REVERT_HEAD": "revert",
    }
    for mark, operation in marks.items():
        if os.path.exists(os.path.join(git_dir, mark)):
            raise PleachError(
                f"nothing was written: the project is in the middle of a {operation}",
                f"finish or abort the {operation}, then `pleach publish` again; the result is kept",
            )
