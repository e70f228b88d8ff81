"""Carries on a run that has stopped: approve, reject, resume and publish."""

from typing import Any

from msgspec.structs import replace

from pleach.engine.events import PauseLifted, PlanApproved, Policy, RunResumed, RunStopped
from pleach.engine.steps import Stage
from pleach.errors import InputError, NeedsPerson, listed, suggest
from pleach.graph.schema import ShellNode
from pleach.nodes.session import Session, Surroundings
from pleach.settings.sources import merged
from pleach.store.log import Run
from pleach.store.request import Request
from pleach.workbench.bench import Bench
from pleach.workbench.options import Options
from pleach.workbench.start import require_git
from pleach.workbench.surroundings import remember, require_sandbox, survey
from pleach.workbench.undo import account_for_a_crash


def approve(bench: Bench, run: Run, options: Options) -> Session:
    """Says yes to what the run is waiting for: its plan, a revision, or its publication."""
    require_a_question(run)
    if run.state.proposal is None:
        return resumed(bench, run, options, yes=True)
    session = resumed(bench, run, options)
    run.append(PlanApproved("person"))
    return session


def resume(bench: Bench, run: Run, options: Options, node: str | None = None) -> Session:
    """With `node`, other nodes that a person has paused stay so."""
    if run.state.status != "finished":
        refuse_if_dropped(run)
    if node is not None and node not in run.state.nodes:
        raise InputError(f"run {run.id} has no node `{node}`", suggest(node, run.state.nodes))
    if run.state.status == "finished":
        if "publish" in options.settings and not run.state.published:
            return publish(bench, run, options)
        return Session(run, survey(bench, run.request))
    if run.state.held:
        run.append(PauseLifted(node))
    return resumed(bench, run, options)


def publish(bench: Bench, run: Run, options: Options) -> Session:
    state = run.state
    if not state.policy.isolated:
        raise InputError(
            f"run {run.id} worked in the project itself", "there is nothing to publish"
        )
    if state.status == "cancelled":
        refuse_if_dropped(run)
    if state.published:
        raise InputError(
            f"run {run.id} is already published", f"`pleach undo {run.id}` takes it back"
        )
    refuse_if_collected(run)
    if state.check is None or state.check.outcome == "failed" or state.frontier.aborted:
        hint = f"`pleach show {run.id}` says where it stopped"
        raise InputError(f"run {run.id} has no result that passed its checks", hint)
    mode = options.settings.get("publish") or state.policy.publish
    if state.proposal:  # Publishing the result as it is declines the review's revision.
        run.append(RunStopped("rejected"))
    return resumed(bench, run, options, publish="files" if mode == "none" else mode, review=False)


def refuse_if_dropped(run: Run) -> None:
    if run.state.status in ("rejected", "cancelled"):
        raise InputError(f"run {run.id} was {run.state.status}", "start a new one")
    refuse_if_collected(run)
    if run.state.undone and not run.state.policy.isolated:
        raise InputError(f"run {run.id} was undone, so its work is gone", "start a new one")


def refuse_if_collected(run: Run) -> None:
    if collected := run.state.collected:
        patch = "" if collected.wholly else f"`pleach diff {run.id}` gives its patch, or "
        raise InputError(
            f"`gc` has removed the workspaces of run {run.id}", f"{patch}start a new run"
        )


def require_a_question(run: Run) -> None:
    if not run.state.proposal and run.state.node(Stage.PUBLISH).status != "waiting":
        hint = f"`pleach show {run.id}` says where it stands"
        raise InputError(f"run {run.id} is not waiting for an approval", hint)
    refuse_if_dropped(run)


def resumed(bench: Bench, run: Run, options: Options, yes: bool = False, **changes: Any) -> Session:
    earlier = run.request
    request, around, policy = reconfigured(bench, run, options)
    request, policy = replace(request, approved=yes or options.yes), replace(policy, **changes)
    session = Session(run, around)
    require_git(around, policy.publish)
    if not options.yes:
        _refuse_to_repeat_effects(session)
    require_sandbox(around.sandbox)
    remember(bench, options)
    if not policy.isolated:
        account_for_a_crash(around.project, run)
    recheck = request.settings.get("check") != earlier.settings.get("check")
    if (check := run.state.check) and check.outcome == "failed_before" and not request.approved:
        recheck = True  # A grant or a server that it lacked may be there now.
    run.append(RunResumed(run.store.blobs.put(request), policy, recheck))
    return session


def reconfigured(bench: Bench, run: Run, options: Options) -> tuple[Request, Surroundings, Policy]:
    """What the run would go on with, given these options on top of those that it has."""
    earlier, policy = run.request, run.state.policy
    request = replace(
        earlier,
        settings=merged(earlier.settings, options.settings),
        env_file=options.env_file or earlier.env_file,
        model_outranks_nodes="model" in options.settings or earlier.model_outranks_nodes,
        with_ignored=options.with_ignored or earlier.with_ignored,
        include_dirty=options.include_dirty or earlier.include_dirty,
    )
    around = survey(bench, request)
    if "model" in options.settings:
        around.catalog.choose("node")
    if policy.isolated and "publish" in options.settings:
        policy = replace(policy, publish=around.settings.publish)
    if policy.isolated or run.state.base is None:
        policy = replace(policy, jobs=around.settings.jobs)
    return request, around, policy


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
