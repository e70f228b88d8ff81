"""Makes a result's files as the user will have them, less what the run wrote and keeps to itself.

An ignored file is in no commit, so a check that leans on one would pass here and fail there. And
what one node built is out of date once another's source has been merged in.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from secrets import token_hex

from pathspec import GitIgnoreSpec

from pleach.engine.events import Snapshot
from pleach.evidence.change import Change
from pleach.evidence.variants import Variants
from pleach.steps.context import StepContext
from pleach.workspace.files.paths import is_tool_cache
from pleach.workspace.project_commands import MANIFESTS, detect_setup
from pleach.workspace.publication.delivery import ignored_changes


@dataclass(frozen=True)
class Delivered:
    """The files to check, and how they differ from the run's."""

    files: Snapshot
    left_out: Collection[str] = ()
    """The ignored files and folders that are as on the base, though the run changed them."""
    ignored: Collection[str] = ()
    """The ignored files that go out with it, which only publishing as files can deliver."""
    installed: Collection[str] = ()
    """The dependency folders that are the run's own."""


async def as_delivered(
    context: StepContext, variants: Variants, result: Snapshot, change: Change
) -> Delivered:
    project, base = context.project, context.run.state.base
    assert base is not None
    outputs = GitIgnoreSpec.from_lines(p for _, node in context.graph.walk() for p in node.outputs)
    was, now = project.stack(base), project.stack(result)
    dropped: dict[str, str] = {}
    dependencies: dict[str, str] = {}
    ignored, installed = [], set()
    for path, (before, _), kind, place in ignored_changes(project, base, result):
        goes_out = (kind == "file" and not before) or outputs.match_file(path)
        if kind == "dependency" and not was.find(place):
            installed.add(place)  # The user has none, and nothing can be tested without.
        elif is_tool_cache(path, now.find):
            continue
        elif writes_files(context) and (goes_out or context.request.with_ignored):
            ignored.append(path)
        else:
            (dependencies if kind == "dependency" else dropped)[path] = place

    def without(paths: dict[str, str]) -> Delivered:
        # What has been built must look older than its source, whichever node built it.
        touched = change.code if ignored else ()
        files = variants.reverted(result, base, paths, touched) if paths or touched else result
        own = {*installed, *dependencies.values()} - {*paths.values()}
        return Delivered(files, sorted({*paths.values()}), ignored, own)

    setup = dependencies and (context.setup or detect_setup(project, result))
    is_declared = any(path.rpartition("/")[2] in MANIFESTS for path in change.files)
    if setup:
        bare = without(dropped | dependencies)
        if files := await _set_up(context, bare.files, setup):
            files = variants.with_tree(files, result.commit)
            return Delivered(files, bare.left_out, ignored, {*installed, *dependencies.values()})
    return without(dropped if is_declared else dropped | dependencies)


def writes_files(context: StepContext) -> bool:
    """Whether ignored files can go out with the result, as they cannot on a branch."""
    return context.run.state.policy.publish not in ("branch", "pr")


async def _set_up(context: StepContext, files: Snapshot, command: str) -> Snapshot | None:
    """With the dependencies that the user will get from the manifests. None if that fails."""
    context.doing(f"setting up: {command}")
    async with context.workspace(files, aside=f"setup-{token_hex(3)}") as workspace:
        run = partial((await workspace.sandbox()).run, timeout=context.settings.limits.check_time)
        if (await context.hosts.patiently(partial(run, command))).returncode:
            return None
        return await workspace.freeze("Set up") or files
