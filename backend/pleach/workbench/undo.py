"""Takes back what a run did to the project, and nothing that the user did."""

from dataclasses import dataclass

from filelock import FileLock

from pleach.engine.events import RunUndone
from pleach.errors import InputError, PleachError, listed
from pleach.settings import sources
from pleach.store.log import Run
from pleach.workbench.bench import Bench
from pleach.workspace import branch
from pleach.workspace.base import capture
from pleach.workspace.delivery import versions_between
from pleach.workspace.journal import Journal
from pleach.workspace.project import Project
from pleach.workspace.snapshot import with_tree


@dataclass(frozen=True)
class Undone:
    files: list[str]
    branch: str | None = None


def undo(bench: Bench, run: Run) -> Undone:
    project = Project(bench.root, bench.folder, sources.load(bench.root, {}).exclude)
    state, journal = run.state, Journal(run.folder / "journal", bench.root)
    published = run.output(state.published) if state.published else {}
    with FileLock(project.publication_lock):
        if state.undone and not journal.exists():
            raise InputError(
                f"run {run.id} is already undone", "there is nothing more to take back"
            )
        if "branch" in published:
            branch.delete(project, published["branch"], published["commit"])
            undone = Undone([], published["branch"])
        elif not state.policy.isolated and state.base:
            undone = Undone(_reverse_in_place(project, run))
        elif journal.exists():
            undone = Undone(journal.revert())
        else:
            why = (
                "has published nothing"
                if state.base
                else "took no snapshots, having no coding task"
            )
            raise InputError(f"run {run.id} {why}", "there is nothing to undo")
        run.append(RunUndone())
        if journal.exists():
            journal.discard()
    return undone


def _reverse_in_place(project: Project, run: Run) -> list[str]:
    """In a shared workspace the user may have worked between steps, so each is reversed alone."""
    journal = Journal(run.folder / "journal", project.root)
    if not journal.exists():
        now = capture(project).snapshot
        tree = now.commit
        for before, after in reversed(run.state.changes(None)):
            merged = project.objects.replay(after, before, onto=tree)
            if not merged.clean:
                cause = f"nothing was undone: {listed(merged.conflicts)} changed since the run"
                raise PleachError(cause, "take back those edits, then undo again")
            tree = merged.tree
        undone = with_tree(project, now, project.objects.tree(tree), "Undo")
        journal.record(versions_between(project, now, undone), {})
    return journal.apply()
