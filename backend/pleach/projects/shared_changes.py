"""Accounts for, lists and takes back what a run has done in the project's own folder."""

from pathlib import Path

from filelock import FileLock

from pleach.engine.events import ProjectChanged
from pleach.errors import InputError, NeedsPerson, listed
from pleach.store.run import Run
from pleach.store.run_import import INCOMING
from pleach.workspace.files.paths import classify
from pleach.workspace.files.stack import Stack
from pleach.workspace.project import Project
from pleach.workspace.publication.journal import Journal
from pleach.workspace.shared.backups import Backup, Backups
from pleach.workspace.shared.direct_writes import DirectWrites
from pleach.workspace.shared.pending_changes import PendingChanges
from pleach.workspace.shared.reversal import Draft, draft_of, restore_folders_and_modes
from pleach.workspace.shared.write_back import WriteBack
from pleach_sandbox.folders import remove_tree


def account_for_a_crash(project: Project, run: Run) -> None:
    """Brings the project and the log up to date with what steps had written when they died."""
    logged = {r.event.backup for r in run.records if isinstance(r.event, ProjectChanged)}
    for backup in Backups(project, run.id).all(besides=logged).values():
        run.append(backup.event)
    direct, steps = DirectWrites.of(project, run.id), run.state.steps.values()
    unfinished = [step for step in steps if not step.done and not run.state.policy.isolated]
    try:
        for step in unfinished:
            direct.adopt(step.id, project.scratch(run.scratch_name(step)))
        direct.end_all(doubtful=True)
        for step in unfinished:
            if (changes := PendingChanges(project, run.id, step.id)).exist:
                changes.record(doubtful=True)
    finally:
        direct.log(run.append)


def bring_in_restored_files(project: Project, run: Run) -> None:
    """Does in this project what the finished steps of a restored run did in another."""
    incoming, whole = run.folder / INCOMING, run.folder / f"{INCOMING}-merged"
    if not incoming.exists():
        return
    with FileLock(project.publication_lock):
        if not whole.exists():  # Or a crash has come in the writing, which is simply done again.
            with draft_of(project) as draft:
                for change in run.state.changes_in_place:
                    if conflicts := draft.merge(change.before, change.after):
                        cause = f"this project and run {run.id} both changed {listed(conflicts)}"
                        raise InputError(cause, "set your changes there aside, then resume again")
                draft.as_layer(incoming).rename(whole)
        writing, step = WriteBack(project, whole), run.state.changes_in_place[-1].step
        writing.plan()
        # The diff has them already, under the steps that wrote them.
        if backup := writing.back_up(Backups(project, run.id), step, in_the_diff=False):
            run.append(backup.event)
        writing.apply()
        remove_tree(incoming)
        remove_tree(whole)


def backups_of(project: Project, run: Run) -> list[Backup]:
    """Those that have not been undone, oldest first."""
    backups, changes = Backups(project, run.id).all(), run.state.changes_in_place
    return [backups[change.backup] for change in changes if change.backup in backups]


def in_the_diff(project: Project, run: Run) -> set[str]:
    spans = ((change.before, change.after) for change in run.state.changes_in_place)
    return {change.path for span in spans for change in project.objects.changes(*span)}


def outside_the_diff(project: Project, run: Run) -> list[str]:
    """The ignored and the huge files that the run changed. A dependency folder counts as one."""
    paths = {path for backup in backups_of(project, run) for path in backup.stamps}
    kinds = (classify(path, paths.__contains__) for path in paths - in_the_diff(project, run))
    return sorted({place for kind, place in kinds if kind != "cache"})


def record_reversal(project: Project, run: Run, journal: Journal, yes: bool) -> None:
    with draft_of(project) as draft:
        _reverse(project, run, draft, yes)
        stayed = {path: old and str(old) for path, old in draft.stayed.items()}
        journal.record(draft.versions, {"stayed": stayed})


def try_reversal(project: Project, run: Run, publication: Journal, yes: bool) -> None:
    """Raises what `record_reversal` would once the publication has been taken back."""
    with draft_of(project) as draft:
        if publication.exists():
            saved, copies = Stack([publication.folder]), publication.copies("before")
            draft.files |= {path: saved.file(copy.name) for path, copy in copies.items()}
        _reverse(project, run, draft, yes)


def _reverse(project: Project, run: Run, draft: Draft, yes: bool) -> None:
    """The user may have worked between steps, so each is reversed alone."""
    backups = Backups(project, run.id).all()
    doubted = set[str]()
    for change in (each for each in run.state.changes_in_place if each.doubtful and not yes):
        shown = (each.path for each in project.objects.changes(change.before, change.after))
        doubted.update(backups[change.backup].stamps if change.backup in backups else shown)
    if doubted:
        raise NeedsPerson(
            f"it is not known whether the run or you changed {listed(sorted(doubted))}",
            f"`pleach diff {run.id}` shows them; `pleach undo {run.id} --yes` undoes them too",
        )
    for change in reversed(run.state.changes_in_place):
        draft.take_back(change, backups.get(change.backup))


def finish_reversal(project: Project, run: Run, journal: Journal) -> dict[str, Path | None]:
    """Returns the files that stay because they have changed since, each with its old version."""
    journal.apply()
    stayed = journal.summary.get("stayed", {})
    restore_folders_and_modes(project.root, backups_of(project, run)[::-1], stayed)
    return {path: old and Path(old) for path, old in stayed.items()}
