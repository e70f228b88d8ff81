"""A publication that has a journal, as something to finish or to take back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from pleach.errors import InputError, PleachError, listed
from pleach.store.blobs import write_whole
from pleach.workspace.commit import Commit
from pleach.workspace.history import INCLUDE_DIRTY
from pleach.workspace.journal import Journal
from pleach.workspace.project import Project


@dataclass(frozen=True)
class Finished:
    commit: str | None = None
    changed_by_hooks: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class TakenBack:
    kept: list[str]
    """The files that have changed since, and so stay."""
    commit: str | None


async def finish(project: Project, journal: Journal) -> Finished:
    commit = _commit_of(project, journal)
    if commit is None:
        # Not in a thread: Ctrl-C then takes effect after the last file, not between two.
        journal.apply()
        return Finished()
    if not commit.made() and not commit.intent.succeeded:
        if not commit.head_moved():
            journal.apply()
        try:
            await commit.make()
        except PleachError as error:
            # The user may have found the files in their work tree, and committed them.
            in_head = commit.in_head()
            committed = {path for path, is_in in in_head.items() if is_in}
            if all(in_head.values()):
                journal.apply(sparing=committed)
                return Finished(project.head())
            if commit.head_moved():
                journal.roll_back(error, sparing=committed)
            else:
                _roll_back_after_hooks(journal, error)
            raise
    _refuse_to_keep_users_work(commit, journal)
    made, changed = commit.made() or project.head(), commit.changed_by_hooks()
    journal.adopt(changed)
    try:
        commit.restage()
    except PleachError as error:
        cause = (
            f"the result is committed as {made!s:.12}, but your index lags behind: {error.cause}"
        )
        raise PleachError(cause, error.hint) from None
    return Finished(made, changed)


def take_back(project: Project, journal: Journal, what_it_can: bool = False) -> TakenBack:
    """With `what_it_can`, an edited file or a commit that was built on stays, and stops nothing."""
    commit = _commit_of(project, journal)
    made = commit.made() if commit else None
    if commit and made and (reason := commit.why_it_must_stay()):
        if not what_it_can:
            raise PleachError(reason, f"`git revert {made[:12]}` takes it back with another commit")
        made = None
    kept = journal.revert(may_stay=journal.paths if what_it_can else journal.summary["ignored"])
    if commit and made:
        commit.take_back()
    return TakenBack(kept, made)


@contextmanager
def writing(project: Project, journal: Journal, run: str, command: str) -> Iterator[None]:
    """Leaves a mark while the project is half written. The publication lock must be held."""
    refuse_if_half_written(project, unless_by=run)
    mark = project.writing_mark
    earlier = mark.read_text().split()[0] if mark.exists() else None
    write_whole(mark, f"{command} {run}".encode())
    try:
        yield
    except PleachError as error:
        unfinished = command if journal.has_written else earlier
        if unfinished and journal.exists():  # One that has been rolled back does not.
            write_whole(mark, f"{unfinished} {run}".encode())
            error.hint += f". The project is half written: {_way_out(unfinished, run)}"
        else:
            mark.unlink()
        raise
    mark.unlink()


def refuse_if_half_written(project: Project, unless_by: str | None = None) -> None:
    if project.writing_mark.exists():
        command, run = project.writing_mark.read_text().split()
        if run != unless_by:
            cause = f"run {run} was cut short while it was writing to the project"
            raise InputError(cause, _way_out(command, run))


def unmark(project: Project, run: str) -> None:
    """For a run with no journal, whose mark a crash at the very end of a rollback has left."""
    if project.writing_mark.exists() and project.writing_mark.read_text().split()[1] == run:
        project.writing_mark.unlink()


def _way_out(command: str, run: str) -> str:
    return (
        f"`pleach {command} {run}` finishes it, "
        f"or `pleach undo {run} --yes` takes back all that you have not changed since"
    )


def _refuse_to_keep_users_work(commit: Commit, journal: Journal) -> None:
    """A hook that formats a file and adds it again adds the user's own edits there too."""
    if (swept_in := commit.swept_in()) and not commit.why_it_must_stay():
        commit.take_back()
        cause = f"nothing was published: a hook added your uncommitted work in {listed(swept_in)}"
        error = PleachError(cause, INCLUDE_DIRTY)
        _roll_back_after_hooks(journal, error)
        raise error


def _roll_back_after_hooks(journal: Journal, error: PleachError) -> None:
    """A hook that formats files has changed what was written. The journal keeps its version."""
    reformatted = journal.adopt(journal.paths)
    kept_in = journal.roll_back(error)
    for path, name in reformatted.items():
        error.detail += f"\n{path} changed meanwhile; that version is in {kept_in / name}"


def _commit_of(project: Project, journal: Journal) -> Commit | None:
    if not journal.intent:
        return None
    commit = Commit(project, journal.folder, journal.intent)
    commit.wait()
    return commit
