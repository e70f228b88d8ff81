"""Names the run, the node and the task that wrote a line of the project.

It compares contents, since the user may have committed the line in any way, or not at all.
"""

import os
import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from pleach.engine.events import ProjectChanged
from pleach.engine.steps import Stage, Step, stage_of
from pleach.errors import InputError, in_bytes, listed
from pleach.extras.blame.published_changes import PublishedChange, published_changes
from pleach.projects.handle import ProjectHandle
from pleach.reports.authorship import writer
from pleach.runs.follow_up import inherited_from
from pleach.steps.outline import Outline
from pleach.store.run import Run, iso_time
from pleach.workspace.git.blame import as_committed
from pleach.workspace.git.lines import Line, rows_of
from pleach.workspace.project import Project
from pleach.workspace.secret_files import find_secrets

_LARGEST_BYTES = 50_000_000

Kind = Literal["node", "join", "repair"]


@dataclass(frozen=True)
class LineAuthor:
    """The run, the node and the task that wrote a line."""

    run: str
    goal: str
    time: str
    """When the run published the line, or wrote it in a shared workspace."""
    node: str
    step: str
    kind: Kind
    task: str
    path: str
    line: int
    """With `path`, its place in the run's diff."""
    doubtful: bool
    """The step wrote straight to the user's folder, so their own edits may be among its changes."""
    command: str
    """Opens the node's conversation."""


@dataclass(frozen=True)
class LineOrigin:
    """One line of the project, with its author or the reason why it has none."""

    path: str
    line: int
    text: str
    author: LineAuthor | None
    reason: str | None
    """Why there is no author."""


def why(handle: ProjectHandle, file: Path, number: int) -> LineOrigin:
    line, runs = _read(handle, file, number), handle.runs(sys.maxsize)
    project = Project(handle.root, handle.folder)
    author = _author(project, runs, line) if runs else None
    reason = None if author else _reason(runs, line.path)
    text = find_secrets(project).hide(line.text.decode(errors="replace"))
    return LineOrigin(line.path, number, text, author, reason)


def _read(handle: ProjectHandle, file: Path, number: int) -> Line:
    file = Path(os.path.realpath(file))
    if not file.is_relative_to(handle.root) or ".git" in file.relative_to(handle.root).parts:
        hint = "name one of its files, or another project with -C"
        raise InputError(f"`{file}` is outside the files of the project in {handle.root}", hint)
    path = file.relative_to(handle.root).as_posix()
    if not os.path.isfile(file):
        what = "is not a file" if os.path.exists(file) else "does not exist"
        raise InputError(f"`{path}` {what}", "name a file as it now is in your work tree")
    try:
        with file.open("rb") as opened:
            content = opened.read(_LARGEST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read `{path}`: {error.strerror}", "make it readable") from None
    if b"\0" in content[:8000] or len(content) > _LARGEST_BYTES:
        cause = f"`{path}` is binary, or larger than {in_bytes(_LARGEST_BYTES)}"
        raise InputError(cause, "`pleach diff RUN` shows the files that a run changed")
    rows = rows_of(content)
    if not 1 <= number <= len(rows):
        hint = f"give a number from 1 to {len(rows)}" if rows else "the file is empty"
        raise InputError(f"`{path}` has no line {number}", hint)
    return Line(path, rows, number)


def _author(project: Project, runs: list[Run], line: Line) -> LineAuthor | None:
    committed = as_committed(project.git, line) if project.git else None
    # Each older sighting is nearer to what a still older run left, so it is tried first.
    sightings = [committed, line] if committed else [line]
    unmerged = None
    for published in published_changes(project, runs):
        matches = [(seen, found) for seen in sightings if (found := published.find(seen))]
        if not matches:
            continue
        found = matches[0][1]
        if earlier := found.before(project.objects, published.before, published.after):
            sightings = list(dict.fromkeys([earlier, *sightings]))
        elif published.is_in_the_work_tree:
            return _described(published, found)
        elif not unmerged and any(published.is_mostly_in(seen, found.path) for seen, _ in matches):
            unmerged = _described(published, found)
    return unmerged


def _in_the_run_before(published: PublishedChange, line: Line) -> LineAuthor | None:
    """A follow-up also publishes the work that it inherited."""
    inherited, earlier = published.run.state.inherited, inherited_from(published.run)
    if not (inherited and earlier and earlier.state.base):
        return None
    before, after = earlier.state.base.commit, inherited.results[-1][1]
    if not all(map(published.project.objects.has, (before, after))):  # `gc` has discarded it.
        return None
    theirs = replace(published, run=earlier, before=before, after=after)
    return _described(theirs, found) if (found := theirs.find(line)) else None


def _described(published: PublishedChange, line: Line) -> LineAuthor | None:
    run, event = published.run, published.record.event
    if isinstance(event, ProjectChanged):
        step: Step | None = run.state.steps[event.step]
    else:
        step = writer(published.project.objects, run.state, published.after, line)
    if step is None:
        return _in_the_run_before(published, line)
    kind, task = _job(run, step)
    return LineAuthor(
        run=run.id,
        goal=run.request.title,
        time=iso_time(published.record.time),
        node=step.node,
        step=step.id,
        kind=kind,
        task=task,
        path=line.path,
        line=line.number,
        doubtful=isinstance(event, ProjectChanged) and event.doubtful,
        command=shlex.join(["pleach", "show", run.id, "--node", step.node]),
    )


def _job(run: Run, step: Step) -> tuple[Kind, str]:
    if stage_of(step.node) == Stage.JOIN:
        sides = listed(run.state.steps[parent].node for parent in step.parents)
        return "join", f"Join the work of {sides}, and resolve its conflicts"
    if stage_of(step.node) == Stage.REPAIR:
        return "repair", "Repair the merged result, which failed its check"
    if stage_of(step.node) == Stage.CHECK:
        return "repair", "Apply what the project's checks rewrote, as a formatter does"
    node = Outline(run).node(step.node)
    return "node", node.summary if node else ""


def _reason(runs: list[Run], path: str) -> str:
    published = [(run, run.output(run.state.published)) for run in runs if run.state.published]
    if by := next((run for run, summary in published if path in summary.get("ignored", ())), None):
        return f"run {by.id} delivered this file, but Git ignores it, so its lines are not recorded"
    reason = "no run published it as it is now, or the run that did was undone"
    writers = (run for run, summary in published if path in summary.get("files", ()))
    if discarded := [run.id for run in writers if run.discarded]:
        return f"{reason}; but {listed(discarded)} changed this file, and `gc` has discarded how"
    return reason
