"""Shows a model at work on a workflow, and what came of it."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any

from pleach.cli.console import console
from pleach.cli.terminal import print_diagnostic, print_problem, say
from pleach.config.options import Options
from pleach.extras.authoring.generator import Draft, Writer
from pleach.graph.diagnostics import InvalidGraph
from pleach.graph.reach import reach_of
from pleach.projects.handle import ProjectHandle
from pleach.text.formats import spending
from pleach.text.styled import line


def drafted(
    handle: ProjectHandle,
    options: Options,
    agentic: bool,
    work: Callable[[Writer], Coroutine[Any, Any, Draft]],
) -> Draft:
    with console(stderr=True).status("") as status:
        return asyncio.run(
            work(Writer(handle, options, agentic, lambda now: status.update(line(now))))
        )


def print_findings(draft: Draft, known: list[str]) -> None:
    """`known` is what the workflow did outside the sandbox before."""
    for warning in draft.warnings:
        print_problem("warning", warning.cause, warning.hint)
    outcome = draft.outcome
    for found in outcome.diagnostics if isinstance(outcome, InvalidGraph) else outcome.warnings:
        print_diagnostic(found)
    reach = [] if isinstance(outcome, InvalidGraph) else reach_of(outcome.graph).lines()
    if new := "".join(f"\n  {each}" for each in reach if each not in known):
        say(("\nOutside the sandbox, it now:", "bold"), new, stderr=True)
    say((spending(draft.usage), "dim"), stderr=True)
