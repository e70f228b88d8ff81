"""Tries each thing that a run depends on, for real."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from pleach.errors import PleachError
from pleach.models.catalog import Choice
from pleach.nodes.session import Surroundings
from pleach.settings.folders import config_file
from pleach.settings.schema import Role
from pleach.store.request import Request
from pleach.workbench.bench import Bench
from pleach.workbench.options import Options
from pleach.workbench.surroundings import require_sandbox, survey
from pleach.workspace.git import git_version


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    text: str
    hint: str = ""


def examine(bench: Bench, options: Options) -> Iterator[Finding]:
    try:
        yield Finding("git", True, git_version())
    except PleachError as error:
        yield Finding("git", False, error.cause, error.hint)
    try:
        around = survey(bench, Request(settings=options.settings, env_file=options.env_file))
    except PleachError as error:
        yield Finding("settings", False, error.cause, error.hint)
        return
    yield Finding(
        "settings", True, f"{config_file()}{'' if config_file().exists() else ' (not made yet)'}"
    )
    yield Finding("project", True, f"{bench.root}, with its runs in {bench.folder}")
    yield _sandbox(around)
    yield from _models(around)


def examine_model(bench: Bench, model: str) -> list[Finding]:
    return list(_models(survey(bench, Request(settings={"model": model}))))


def _sandbox(around: Surroundings) -> Finding:
    try:
        version = require_sandbox(around.sandbox)
    except PleachError as error:
        return Finding("sandbox", False, error.cause, error.hint)
    if version is None:
        hint = "remove `enabled = false` from [sandbox] in the settings"
        return Finding("sandbox", False, "turned off: steps can do all that you can", hint)
    text = (
        f"bubblewrap {version} mounts an overlay; the network is {around.settings.sandbox.network}"
    )
    return Finding("sandbox", True, text)


def _models(around: Surroundings) -> Iterator[Finding]:
    seen: set[str] = set()
    for role in get_args(Role):
        try:
            choice = around.catalog.choose(role)
            if choice.name not in seen:
                seen.add(choice.name)
                yield from asyncio.run(_try_model(choice))
        except PleachError as error:
            if error.cause not in seen:
                seen.add(error.cause)
                said = ": ".join(filter(None, [error.cause, error.detail]))
                yield Finding("model", False, around.catalog.redact(said), error.hint)


async def _try_model(choice: Choice) -> list[Finding]:
    from pleach.models import fidelity  # Slow to import, so the findings before it show first.
    from pleach.models.model import Model

    async with Model(choice) as model:
        problems = await fidelity.probe(model)
    findings = [Finding("model", False, problem.cause, problem.hint) for problem in problems]
    return findings or [Finding("model", True, f"{choice.name} answers")]
