"""What a run, or one of its nodes, changed."""

import os
from dataclasses import dataclass

from pleach.errors import InputError, suggest
from pleach.store.log import Run
from pleach.workbench.bench import Bench
from pleach.workspace.objects import Objects
from pleach.workspace.project import Project


@dataclass(frozen=True)
class FileChange:
    path: str
    added: int = 0
    removed: int = 0


def patch(bench: Bench, run: Run, node: str | None = None) -> bytes:
    """As `git apply` takes it."""
    objects = Project(bench.root, bench.folder).objects
    return b"".join(objects.patch(*span, "--binary") for span in _spans(objects, run, node))


def changed_files(bench: Bench, run: Run) -> list[FileChange]:
    if run.state.base is None:
        return []
    objects = Project(bench.root, bench.folder).objects
    found: dict[str, FileChange] = {}
    for span in _spans(objects, run, None):
        for line in objects.patch(*span, "--numstat", "--no-renames", "-z").split(b"\0")[:-1]:
            added, removed, path = os.fsdecode(line).split("\t", 2)
            so_far = found.get(path, FileChange(path))
            counts = (0, 0) if added == "-" else (int(added), int(removed))
            found[path] = FileChange(path, so_far.added + counts[0], so_far.removed + counts[1])
    return [found[path] for path in sorted(found)]


def _spans(objects: Objects, run: Run, node: str | None) -> list[tuple[str, str]]:
    state = run.state
    if state.base is None:
        hint = "run it with `--workspace isolated` to get a diff"
        raise InputError(f"run {run.id} took no snapshots, having no coding task", hint)
    if node is not None:
        if node not in state.nodes:
            raise InputError(f"run {run.id} has no node `{node}`", suggest(node, state.nodes))
        return state.changes_by(state.nodes[node].steps)
    if state.check or not state.policy.isolated:
        return state.changes(state.check.source if state.check else None)

    # The run has not got as far as joining its work, so merge what there is, just to show it.
    tip = state.base.commit
    for snapshot in filter(None, map(state.files_of, state.heads)):
        tip = objects.commit(
            objects.merge(tip, snapshot.commit).tree, [tip, snapshot.commit], "Show"
        )
    return [(state.base.commit, tip)]
