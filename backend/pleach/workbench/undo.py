"""Takes back what a run did to the project, and nothing that the user did."""

from dataclasses import dataclass, field

from filelock import FileLock

from pleach.engine.events import ProjectChanged, RunUndone
from pleach.errors import InputError, NeedsPerson, PleachError, listed
from pleach.settings import sources
from pleach.store.log import Run
from pleach.workbench.bench import Bench
from pleach.workbench.surroundings import project_of
from pleach.workspace import publication, shared
from pleach.workspace.base import capture
from pleach.workspace.branch import Branch
from pleach.workspace.delivery import versions_between
from pleach.workspace.journal import Journal
from pleach.workspace.merging import replay
from pleach.workspace.project import Project
from pleach.workspace.snapshot import with_tree


@dataclass(frozen=True)
class Undone:
    files: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Files that have changed since, such as a delivered log, and so stay."""
    branch: str | None = None
    commit: str | None = None


def undo(bench: Bench, run: Run, yes: bool) -> Undone:
    project = project_of(bench, sources.load(bench.root, {}, run.request.settings))
    state, journal = run.state, Journal(run.journal, bench.root)
    branch = Branch(project, run.id, run.folder)
    published = run.output(state.published) if state.published else {}
    with FileLock(project.publication_lock):
        if not journal.exists():
            publication.unmark(project, run.id)
        if state.collected and state.collected.wholly:
            raise InputError(f"run {run.id} was discarded, with its undo", "use Git instead")
        if state.undone and not journal.exists() and not state.changes_in_place:
            raise InputError(f"run {run.id} is already undone", "there is no more to take back")
        if "branch" in published or branch.made():
            branch.delete()
            undone = Undone(branch=branch.name)
        elif not state.policy.isolated and state.base:
            if not journal.exists():
                _record_reversal(project, run, journal, yes)
            with publication.writing(project, journal, run.id, "undo"):
                journal.apply()
            undone = Undone(journal.paths)
        elif journal.exists():
            # A half-written project holds up every other run, so there is always a way out.
            what_it_can = yes and project.writing_mark.exists()
            with publication.writing(project, journal, run.id, "undo"):
                taken = publication.take_back(project, journal, what_it_can)
            files = [path for path in journal.paths if path not in taken.kept]
            undone = Undone(files, taken.kept, commit=taken.commit)
        else:
            why = "has published nothing" if state.base else "has no coding task, so no snapshots"
            raise InputError(f"run {run.id} {why}", "there is nothing to undo")
        run.append(RunUndone())
        if journal.exists():
            journal.retire()
    return undone


def account_for_a_crash(project: Project, run: Run) -> None:
    """Logs what has changed under a step that died in a shared workspace, as doubtful."""
    for step in map(run.state.steps.__getitem__, sorted(run.state.running)):
        name = run.scratch_name(step)
        if span := shared.changed_since_mark(project, name):
            run.append(ProjectChanged(step.node, step.id, *span, doubtful=True))
        shared.mark_of(project, name).unlink(missing_ok=True)


def _record_reversal(project: Project, run: Run, journal: Journal, yes: bool) -> None:
    """In a shared workspace the user may have worked between steps, so each is reversed alone."""
    account_for_a_crash(project, run)
    objects, now = project.objects, capture(project).snapshot
    tree = objects.tree(now.commit)
    for change in reversed(run.state.changes_in_place):
        if change.doubtful and not yes:
            files = listed(each.path for each in objects.changes(change.before, change.after))
            raise NeedsPerson(
                f"the run crashed, so it is not known whether it or you changed {files}",
                f"`pleach diff {run.id}` shows them; `pleach undo {run.id} --yes` undoes them too",
            )
        merged = replay(objects, change.after, change.before, onto=tree)
        if not merged.clean:
            cause = f"nothing was undone: {listed(merged.conflicts)} changed since the run"
            raise PleachError(cause, "take back those edits, then undo again")
        tree = merged.tree
    journal.record(versions_between(project, now, with_tree(project, now, tree, "Undo")), {})
