"""Makes a result's files as the user will have them, less what the run wrote and keeps to itself.

An ignored file is in no commit, so a check that leans on one would pass here and fail there. And
what one node built is out of date once another's source has been merged in.
"""

import json
import re
import tomllib
from collections.abc import Collection
from contextlib import suppress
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

_LISTS_DEPENDENCIES = re.compile(r"dependenc|requires|overrides|resolutions|sources|patch", re.I)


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
    ignored, installed, has_caches = [], set(), False
    for path, (before, _), kind, place in ignored_changes(project, base, result):
        goes_out = (kind == "file" and not before) or outputs.match_file(path)
        if kind == "dependency" and not was.find(place):
            installed.add(place)  # The user has none, and nothing can be tested without.
        elif is_tool_cache(path, now.find):
            has_caches = True
        elif writes_files(context) and (goes_out or context.request.with_ignored):
            ignored.append(path)
        else:
            (dependencies if kind == "dependency" else dropped)[path] = place

    def without(paths: dict[str, str]) -> Delivered:
        # What has been built must look older than its source, whichever node built it.
        touched = change.code if ignored or has_caches else ()
        files = variants.reverted(result, base, paths, touched) if paths or touched else result
        own = {*installed, *dependencies.values()} - {*paths.values()}
        return Delivered(files, sorted({*paths.values()}), ignored, own)

    setup = dependencies and (context.setup or detect_setup(project, result))
    is_declared = any(_declares_dependencies(change, path) for path in change.files)
    if setup:
        bare = without(dropped | dependencies)
        if files := await _set_up(context, bare.files, setup):
            files = variants.with_tree(files, result.commit)
            return Delivered(files, bare.left_out, ignored, {*installed, *dependencies.values()})
    return without(dropped if is_declared else dropped | dependencies)


def writes_files(context: StepContext) -> bool:
    """Whether ignored files can go out with the result, as they cannot on a branch."""
    return context.run.state.policy.publish not in ("branch", "pr")


def _declares_dependencies(change: Change, path: str) -> bool:
    """Whether its change may account for one to what is installed, as a new version does not."""
    name = path.rpartition("/")[2]
    if name in ("package.json", "pyproject.toml"):
        load = json.loads if name == "package.json" else tomllib.loads
        with suppress(ValueError):
            return _listed(load(change.before(path))) != _listed(load(change.after(path)))
    return name in MANIFESTS


def _listed(table: object) -> dict[str, object]:
    """The parts of a manifest that list dependencies."""
    items = table.items() if isinstance(table, dict) else ()
    parts = {key: each if _LISTS_DEPENDENCIES.search(key) else _listed(each) for key, each in items}
    return {key: part for key, part in parts.items() if part}


async def _set_up(context: StepContext, files: Snapshot, command: str) -> Snapshot | None:
    """With the dependencies that the user will get from the manifests. None if that fails."""
    context.doing(f"setting up: {command}")
    async with context.workspace(files, aside=f"setup-{token_hex(3)}") as workspace:
        run = partial((await workspace.sandbox()).run, timeout=context.settings.limits.check_time)
        if (await context.hosts.patiently(partial(run, command))).returncode:
            return None
        return await workspace.freeze("Set up") or files
