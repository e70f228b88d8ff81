"""The changes that runs have made to a project or its branches, and not taken back."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pleach.engine.events import ProjectChanged, StepFinished
from pleach.store.run import Record, Run
from pleach.workspace.git.lines import Line, rows_of
from pleach.workspace.git.objects import Change, TreeIndex
from pleach.workspace.project import Project


@dataclass(frozen=True)
class PublishedChange:
    """A publication, or what one step did in a shared workspace."""

    project: Project
    run: Run
    record: Record
    before: str
    after: str
    branch_tip: str | None = None

    @cached_property
    def is_in_the_work_tree(self) -> bool:
        """Whether Git shows that it is. False for a branch that was squashed or rebased in."""
        if self.branch_tip is None:
            return True
        asked = ("merge-base", "--is-ancestor", self.branch_tip, "HEAD")
        return self.project.git is not None and self.project.git.attempt(*asked).returncode == 0

    def find(self, line: Line) -> Line | None:
        """The same line as this left it, if it is in a file that this changed."""
        objects = self.project.objects
        if change := self._written.get(line.path):
            found = line.within(line.path, rows_of(objects.read(change.after)))
        elif self._since_gone and not TreeIndex(objects, self.after).has_file(line.path):
            found = line.among(objects, ((c.path, c.after) for c in self._since_gone if c.after))
        else:
            return None
        return found if found and not _is_chance(line, found) else None

    def is_mostly_in(self, line: Line, path: str) -> bool:
        """Whether the file of `line` has most of the lines that this added to `path`."""
        _, *sides = self._written[path]
        old, new = (set(rows_of(self.project.objects.read(side))) for side in sides)
        added = set(filter(_has_words, new - old)) or new - old
        return 2 * len(added.intersection(line.rows)) > len(added)

    @cached_property
    def _written(self) -> dict[str, Change]:
        changes = self.project.objects.changes(self.before, self.after)
        return {change.path: change for change in changes if change.after}

    @cached_property
    def _since_gone(self) -> list[Change]:
        """The files that the user may have renamed without telling Git."""
        root = self.project.root
        gone = [each for path, each in self._written.items() if not os.path.lexists(root / path)]
        return gone if gone and self.is_in_the_work_tree else []


def published_changes(project: Project, runs: list[Run]) -> list[PublishedChange]:
    """What these runs have written to the project or its branches, newest first."""
    kept = (run for run in runs if not run.discarded)
    found = (published for run in kept for published in _of_run(project, run))
    return sorted(found, key=lambda each: (each.record.time, each.record.seq), reverse=True)


def _of_run(project: Project, run: Run) -> Iterator[PublishedChange]:
    state, published = run.state, run.state.published
    for record in run.records:
        match record.event:
            case ProjectChanged() as change if change in state.changes_in_place:
                yield PublishedChange(project, run, record, change.before, change.after)
            case StepFinished(step=step) if published and step == published.id:
                summary = run.output(published)
                tip = summary.get("commit") if "branch" in summary else None
                for span in state.changes(published.source):
                    yield PublishedChange(project, run, record, *span, tip)


def _is_chance(one: Line, other: Line) -> bool:
    """Any two files have a blank line or a bracket in common, so one counts only by its company."""
    if _has_words(one.text) or one.rows == other.rows:
        return False
    upwards = (line.rows[line.number - 1 :: -1] for line in (one, other))
    downwards = (line.rows[line.number :] for line in (one, other))
    for mine, theirs in (upwards, downwards):
        nearest = [next(filter(_has_words, rows), None) for rows in (mine, theirs)]
        if nearest[0] is not None and nearest[0] == nearest[1]:
            return False
    return True


def _has_words(row: bytes) -> bool:
    return any(map(str.isalnum, row.decode(errors="replace")))
