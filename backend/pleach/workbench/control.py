"""Carries on a run that has stopped: approve, reject, resume and publish."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from pleach.engine.events import PlanApproved, RunResumed, RunStopped
from pleach.engine.steps import Stage
from pleach.errors import InputError, NeedsPerson, listed
from pleach.graph.schema import ShellNode
from pleach.nodes.session import Session
from pleach.runtime.driver import drive as drive
from pleach.settings.sources import merged
from pleach.store.log import Run
from pleach.workbench.bench import Bench
from pleach.workbench.options import Options
from pleach.workbench.start import require_git
from pleach.workbench.surroundings import remember, require_sandbox, survey
from pleach.workbench.undo import account_for_a_crash


@contextmanager
def reopen(bench: Bench, name: str) -> Iterator[Run]:
    id = bench.find(name)
    with bench.store.own(id) as run:
        yield run


def approve(bench: Bench, run: Run, options: Options) -> Session:
    """Says yes to what the run is waiting for: its plan, a revision, or its publication."""
    _require_a_question(run)
    if run.state.proposal is None:
        return _resumed(bench, run, options, yes=True)
    session = _resumed(bench, run, options)
    run.append(PlanApproved("person"))
    return session


def reject(run: Run) -> None:
    _require_a_question(run)
    run.append(RunStopped("rejected"))


def resume(bench: Bench, run: Run, options: Options) -> Session:
    _refuse_if_dropped(run)
    if run.state.status == "finished":
        if "publish" in options.settings and not run.state.published:
            return publish(bench, run, options)
        return Session(run, survey(bench, run.request))
    return _resumed(bench, run, options)


def publish(bench: Bench, run: Run, options: Options) -> Session:
    state = run.state
    if not state.policy.isolated:
        raise InputError(
            f"run {run.id} worked in the project itself", "there is nothing to publish"
        )
    if state.published:
        raise InputError(
            f"run {run.id} is already published", f"`pleach undo {run.id}` takes it back"
        )
    if state.check is None or state.check.outcome == "failed" or state.frontier.aborted:
        hint = f"`pleach show {run.id}` says where it stopped"
        raise InputError(f"run {run.id} has no result that passed its checks", hint)
    mode = options.settings.get("publish") or state.policy.publish
    if state.proposal:  # Publishing the result as it is declines the review's revision.
        run.append(RunStopped("rejected"))
    return _resumed(bench, run, options, publish="files" if mode == "none" else mode, review=False)


def detach(bench: Bench, id: str) -> None:
    """Hands a run that nobody owns to a process that outlives this one, and its terminal."""
    run = bench.run(id)
    run.folder.mkdir(parents=True, exist_ok=True)
    log, logged = run.folder / "detached.log", len(run.records)
    with log.open("wb") as output:
        process = subprocess.Popen(
            # `-P`, or a project with a `pleach` folder of its own would be imported instead.
            [sys.executable, "-P", "-m", "pleach", "-C", bench.root, "resume", id],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    while len(run.records) == logged:
        ended = process.poll() is not None
        time.sleep(0.05)
        run.refresh()
        if ended and len(run.records) == logged:
            raise InputError(f"run {id} did not start: {log.read_text().strip()}", "resume it")


def _refuse_if_dropped(run: Run) -> None:
    if run.state.status in ("rejected", "cancelled"):
        raise InputError(f"run {run.id} was {run.state.status}", "start a new one")


def _require_a_question(run: Run) -> None:
    if not run.state.proposal and run.state.node(Stage.PUBLISH).status != "waiting":
        hint = f"`pleach show {run.id}` says where it stands"
        raise InputError(f"run {run.id} is not waiting for an approval", hint)
    _refuse_if_dropped(run)


def _resumed(
    bench: Bench, run: Run, options: Options, yes: bool = False, **changes: Any
) -> Session:
    earlier, policy = run.request, run.state.policy
    request = replace(
        earlier,
        settings=merged(earlier.settings, options.settings),
        env_file=options.env_file or earlier.env_file,
        model_outranks_nodes="model" in options.settings or earlier.model_outranks_nodes,
        approved=yes or options.yes,
        with_ignored=options.with_ignored or earlier.with_ignored,
        include_dirty=options.include_dirty or earlier.include_dirty,
    )
    session = Session(run, survey(bench, request))
    settings = session.around.settings
    if policy.isolated and "publish" in options.settings:
        changes.setdefault("publish", settings.publish)
    if policy.isolated or run.state.base is None:
        changes["jobs"] = settings.jobs
    policy = replace(policy, **changes)

    if policy.publish == "branch":
        require_git(session.around)
    if not options.yes:
        _refuse_to_repeat_effects(session)
    require_sandbox(session.around.sandbox)
    if "model" in options.settings:
        session.around.catalog.choose("node")
    remember(bench, options)
    if not policy.isolated:
        account_for_a_crash(session.around.project, run)
    recheck = request.settings.get("check") != earlier.settings.get("check")
    run.append(RunResumed(run.store.blobs.put(request), policy, recheck))
    return session


def _refuse_to_repeat_effects(session: Session) -> None:
    """A command that was cut short in the project itself may have done some or all of its work."""
    state = session.run.state
    cut_short = (session.graph.node.get(state.steps[step].node) for step in sorted(state.running))
    doubtful = [
        node.id for node in cut_short if isinstance(node, ShellNode) and not node.idempotent
    ]
    if doubtful and not state.policy.isolated:
        raise NeedsPerson(
            f"{listed(doubtful)} was interrupted, and may already have had its effect",
            f"to run it again, `pleach resume {session.run.id} --yes`",
        )
