"""The last step: puts the checked result in the user's project."""

import asyncio
from typing import Any

from filelock import AsyncFileLock

from pleach.engine.events import Snapshot
from pleach.errors import NeedsPerson, PleachError, listed
from pleach.nodes.checks import failures
from pleach.nodes.context import Result, StepContext
from pleach.runtime.checking import check_result
from pleach.store.blobs import write_whole
from pleach.workspace import branch, delivery
from pleach.workspace.base import capture
from pleach.workspace.commands import detect_setup
from pleach.workspace.journal import Journal, Versions
from pleach.workspace.screening import concerns

MAX_RECHECKS = 3


async def run(context: StepContext) -> Result:
    base, result = context.run.state.base, context.source
    assert base and result  # noqa: PT018
    journal = Journal(context.run.journal, context.project.root)
    async with AsyncFileLock(context.project.publication_lock):
        # A journal that is already there is one that a crash cut short.
        if journal.exists() and journal.summary["result"] != result.commit:
            journal.revert()
            journal.retire()
        if not journal.exists():
            if context.run.state.policy.publish == "branch":
                return Result(await _as_branch(context, base, result))
            await _record_files(context, journal, base, result)
        # Not in a thread: Ctrl-C then takes effect after the last file, not between two.
        journal.apply()
    return Result(journal.summary)


async def _record_files(
    context: StepContext, journal: Journal, base: Snapshot, result: Snapshot
) -> None:
    project, prepared = context.project, await _cleared_delivery(context, base, result)
    setup = (context.setup or detect_setup(project, prepared.result)) if prepared.withheld else None
    summary = {
        "mode": "files",
        "result": result.commit,
        "files": sorted(prepared.tracked),
        "ignored": sorted(prepared.ignored),
        "withheld": prepared.withheld,
        "setup": setup,
    }
    journal.record({**prepared.tracked, **prepared.ignored}, summary)


async def _cleared_delivery(
    context: StepContext, base: Snapshot, result: Snapshot
) -> delivery.Delivery:
    """A check takes time, and the user may go on editing, so it counts only if they have not."""
    project = context.project
    outputs = [path for node in context.graph.nodes for path in node.outputs]
    hint = "see how your changes since the run started fit with it, then `pleach publish` again"
    for _ in range(MAX_RECHECKS):
        prepared = await asyncio.to_thread(
            delivery.prepare, project, base, result, outputs, context.request.with_ignored
        )
        await _clear(context, prepared.result, prepared.tracked, prepared.ignored, hint)
        if prepared.result == result:
            return prepared
        now = (await asyncio.to_thread(capture, project)).snapshot
        if project.objects.tree(now.commit) == project.objects.tree(prepared.found.commit):
            return prepared
    cause = "nothing was published: your files kept changing while the result was being checked"
    raise PleachError(cause, "`pleach publish` again when they are still")


async def _as_branch(context: StepContext, base: Snapshot, result: Snapshot) -> dict[str, Any]:
    project, state, name = context.project, context.run.state, f"pleach/{context.run.id}"
    files = [change.path for change in project.objects.changes(base.commit, result.commit)]
    ignored = delivery.ignored_changes(project, base, result)
    left_out = sorted({place for _, _, kind, place in ignored if kind != "cache"})
    summary = {"mode": "branch", "files": files, "branch": name, "left_out": left_out}
    intent = context.run.folder / "branch"
    if intent.exists() and branch.tip_of(project, name) == intent.read_text():
        return summary | {"commit": intent.read_text()}

    commits = [
        step.snapshot.commit for step in state.history(context.step.parents) if step.snapshot
    ]
    message = context.commit_message(context.request.goal or "Apply the workflow")
    replayed = await asyncio.to_thread(
        branch.replay, project, base, result, commits, message, context.request.include_dirty
    )
    if not replayed.commits:
        return {"mode": "branch", "files": [], "left_out": left_out}
    hint = "see how the commits made since the run started fit with it"
    if replayed.dirty:
        hint = f"it may rely on uncommitted work ({listed(replayed.dirty)}): {branch.INCLUDE_DIRTY}"
    versions = delivery.versions_between(project, replayed.start, replayed.result)
    await _clear(context, replayed.result, versions, {}, hint)
    tip = await asyncio.to_thread(branch.write_commits, project, replayed)
    write_whole(intent, tip.encode())
    branch.create(project, name, tip)
    return summary | {"commit": tip}


async def _clear(
    context: StepContext, final: Snapshot, tracked: Versions, ignored: Versions, hint: str
) -> None:
    """Raises unless what is about to be published has been checked, and needs nobody's yes."""
    checked = context.run.state.check
    assert checked is not None
    outcome = checked.outcome
    if not tracked and not ignored:
        return
    if final != context.source:
        outcome, checks = await check_result(context, final)
        if outcome == "failed":
            cause = (
                "nothing was published: with the project as it is now, the result fails its check"
            )
            raise PleachError(cause, hint, detail=failures(checks))
    doubts = list(concerns(context.project, tracked, ignored))
    if outcome == "failed_before":
        doubts.append("tests that failed before the run still fail")
    if doubts and not (context.request.yes or context.request.approved):
        id = context.run.id
        raise NeedsPerson(
            f"publishing needs a yes: {'; '.join(doubts)}",
            f"look with `pleach diff {id}`, then `pleach publish {id} --yes`",
        )
