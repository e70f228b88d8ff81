"""A publication that has a journal, as something to finish or to take back."""

from collections.abc import Iterator
from contextlib import contextmanager

from pleach.errors import InputError, PleachError
from pleach.store.blobs import write_whole
from pleach.workspace.commit import Commit
from pleach.workspace.journal import Journal
from pleach.workspace.project import Project


async def finish(project: Project, journal: Journal) -> Commit | None:
    commit = _commit_of(project, journal)
    if commit is None or not commit.made():
        # Not in a thread: Ctrl-C then takes effect after the last file, not between two.
        journal.apply()
    if commit is None:
        return None
    try:
        await commit.make()
    except PleachError as error:
        if commit.intent.commit:
            raise
        # A hook that formats files has changed what was written. The journal keeps its version.
        reformatted = journal.adopt(journal.paths)
        kept_in = journal.roll_back()
        for path, name in reformatted.items():
            error.detail += f"\n{path} changed meanwhile; that version is in {kept_in / name}"
        raise
    journal.adopt(commit.changed_by_hooks())
    commit.restage()
    return commit


def take_back(project: Project, journal: Journal) -> list[str]:
    """Returns the delivered ignored files that have changed since, and so stay."""
    commit = _commit_of(project, journal)
    if commit and commit.made():
        commit.refuse_if_built_on()
    kept = journal.revert(may_stay=journal.summary["ignored"])
    if commit and commit.made():
        commit.take_back()
    return kept


@contextmanager
def writing(project: Project, run: str, command: str) -> Iterator[None]:
    """Leaves a mark if it is cut short. The publication lock must be held."""
    refuse_if_half_written(project, unless_by=run)
    write_whole(project.writing_mark, f"{command} {run}".encode())
    try:
        yield
    except PleachError:  # Those are raised with the project whole.
        project.writing_mark.unlink()
        raise
    project.writing_mark.unlink()


def refuse_if_half_written(project: Project, unless_by: str | None = None) -> None:
    if project.writing_mark.exists():
        command, run = project.writing_mark.read_text().split()
        if run != unless_by:
            cause = f"run {run} was cut short while it was writing to the project"
            raise InputError(cause, f"finish that first, with `pleach {command} {run}`")


def _commit_of(project: Project, journal: Journal) -> Commit | None:
    if not journal.intent:
        return None
    commit = Commit(project, journal.folder, journal.intent)
    commit.wait()
    return commit
