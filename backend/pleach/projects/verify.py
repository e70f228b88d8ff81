"""Checks a project's store: the database, its blobs, and each snapshot's files against Git."""

import sqlite3
from collections.abc import Iterator
from shlex import quote

import pygit2

from pleach.engine.events import Snapshot
from pleach.errors import PleachError
from pleach.projects.gc import snapshots_of
from pleach.projects.handle import ProjectHandle
from pleach.store.run import Run
from pleach.store.run_import import lost_runs
from pleach.workspace.project import Project
from pleach.workspace.snapshots.damage import unlike_its_commit


def faults_in(handle: ProjectHandle) -> Iterator[str]:
    project = Project(handle.root, handle.folder)
    try:
        with handle.store.in_use():
            yield from (f"the database: {fault}" for fault in handle.store.faults())
            yield from (f"the blob {id[:12]} is damaged" for id in handle.store.blobs.damaged())
            done = project.objects.git.attempt("fsck", "--no-dangling", "--no-progress")
            if done.returncode:
                yield f"Git: {(done.stderr + done.stdout).decode(errors='replace').splitlines()[0]}"
            ids, seen = handle.store.run_ids(), set[Snapshot]()
            for lost in lost_runs(handle.store):
                yield f"the database has lost run {lost}"
            for id in ids:
                yield from (f"run {id}: {fault}" for fault in _in_run(handle, project, id, seen))
    except (PleachError, sqlite3.Error) as error:
        yield str(error)


def how_to_salvage(handle: ProjectHandle) -> str:
    git = f"git --git-dir={quote(str(handle.folder / 'objects.git'))}"
    return (
        f"your project is untouched. `{git} log --all --patch` shows the work of every step. "
        "`pleach resume RUN` runs a damaged step again. Failing that, `pleach gc RUN` drops the "
        f"run, or move {handle.folder} aside to start afresh"
    )


def _in_run(handle: ProjectHandle, project: Project, id: str, seen: set[Snapshot]) -> Iterator[str]:
    try:
        run = Run(handle.store, id)
        state = run.state
        named = (blob for step in state.steps.values() for blob in (step.output, step.patch))
        definition = state.graph.definition if state.graph else None
        for blob in filter(None, (state.request, definition, *named)):
            handle.store.blobs.get(blob)
        for snapshot in () if state.collected else snapshots_of(run):
            if snapshot not in seen:
                seen.add(snapshot)
                yield from _in_snapshot(project, snapshot)
    except (PleachError, OSError, ValueError, KeyError, pygit2.GitError) as error:
        yield f"something is missing or damaged: {error}"


def _in_snapshot(project: Project, snapshot: Snapshot) -> Iterator[str]:
    """The faults in the files that it changed. The others are checked with its parent."""
    unlike = list(unlike_its_commit(project, snapshot))
    yield from (f"`{path}` in the layer {snapshot.layer} is not as Git has it" for path in unlike)
    others = (path for path in project.layers.damaged(snapshot.layer) if path not in unlike)
    yield from (f"`{path}` in the layer {snapshot.layer} is damaged" for path in others)
