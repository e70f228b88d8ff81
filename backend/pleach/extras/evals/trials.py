"""Runs cases, one after another so that their times can be compared. Nothing is published."""

import asyncio
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pleach.config.options import Options, given
from pleach.errors import InputError, suggest
from pleach.extras.evals import expectations
from pleach.extras.evals.cases import Case, read_dataset
from pleach.extras.evals.imports import own_modules
from pleach.extras.evals.stubs import faults_in, with_stubs
from pleach.extras.evals.traces import normalised_trace
from pleach.extras.evals.variants import Variant
from pleach.graph.compiler.compile import CompiledGraph
from pleach.graph.diagnostics import Code
from pleach.graph.references import fill
from pleach.projects.handle import ProjectHandle
from pleach.projects.workflows import compile_file
from pleach.reports.gates import gates
from pleach.reports.headlines import Spent
from pleach.reports.run_report import report
from pleach.reports.schema import RunReport
from pleach.runs import commands, start
from pleach.runs.dispatch import apply_alone
from pleach.runs.owner import carry_until_signalled
from pleach.steps.active_run import ActiveRun
from pleach.store.run import Run


@dataclass(frozen=True)
class Trial:
    """The result of running one case: its verdict, its cost and its trace."""

    case: str
    passed: bool
    failures: list[str]
    run: str
    project: str
    status: str
    seconds: float
    usage: Spent
    steps: int
    retries: int
    trace: list[str]


class Evaluation:
    """The cases of an evaluation file, ready to be run.

    Making one finds every fault in the files, before anything is spent.
    """

    def __init__(
        self,
        handle: ProjectHandle,
        path: Path,
        variant: Variant,
        options: Options,
        only: Collection[str] = (),
    ) -> None:
        dataset, faults = read_dataset(path)
        self.name = dataset.dataset or path.name
        self._handle, self._path, self._variant, self._options = handle, path, variant, options
        named = path.parent / dataset.workflow if dataset.workflow else None
        self._file = variant.workflow or named
        self._compiled = compile_file(self._file) if self._file else None
        graph = self._compiled.graph if self._compiled else None
        for index, case in enumerate(dataset.cases):
            if not case.goal and graph is None:
                hint = "name a workflow, on the command line or as `workflow` in this file"
                faults.add(Code.BAD_VALUE, ("cases", index), f"`{case.name}` has no goal", hint)
            if fault := self._repository_fault(case):
                faults.add(Code.BAD_VALUE, ("cases", index, "repository"), *fault)
            for code, place, message, hint in faults_in(case, graph):
                faults.add(code, ("cases", index, *place), message, hint)
        faults.raise_for_errors()
        names = [case.name for case in dataset.cases]
        if unknown := [name for name in only if name not in names]:
            raise InputError(f"there is no case `{unknown[0]}`", suggest(unknown[0], names))
        if "mode" in variant.settings and self._compiled:
            raise InputError("a workflow has no mode", "compare modes on cases that have a `goal`")
        self.cases = [case for case in dataset.cases if case.name in only or not only]

    def run(self, case: Case) -> Trial:
        handle = ProjectHandle(self._folder_of(case)) if case.repository else self._handle
        refused: list[str] = []
        with own_modules():
            run = _run_answering_gates(handle, self._opening(handle, case), case, refused)
        found = report(run)
        failures = [*refused, *expectations.shortfalls(case, found)]
        if not failures:  # A judge costs money.
            failures += self._judged(handle, case, found)
        facts = found.status, found.seconds, found.usage, found.step_count, found.retries
        trace = normalised_trace(run)
        return Trial(case.name, not failures, failures, run.id, str(handle.root), *facts, trace)

    def _opening(self, handle: ProjectHandle, case: Case) -> AbstractContextManager[ActiveRun]:
        settings: dict[str, Any] = self._variant.settings | given({"check": case.check})
        if not self._file or not self._compiled:
            return start.from_goal(handle, case.goal or "", self._options_for(None, case, settings))
        compiled = with_stubs(self._compiled, self._file, case)
        options, text = self._options_for(compiled, case, settings), case.goal or case.text
        return start.from_file(handle, self._file, compiled, text, case.input, options)

    def _options_for(
        self, compiled: CompiledGraph | None, case: Case, more: dict[str, Any]
    ) -> Options:
        """A step that can write files gets a copy of them, even in a shared workflow."""
        writes = compiled is None or any(node.has_workspace for _, node in compiled.graph.walk())
        apart = {"workspace": "isolated", "publish": "none"} if writes else {"workspace": "shared"}
        own = {key: value for key, value in self._options.settings.items() if key != "publish"}
        settings = own | more | apart | {"approve": "auto"}
        return replace(self._options, settings=settings, case=case.name, no_cache=True)

    def _judged(self, handle: ProjectHandle, case: Case, found: RunReport) -> Iterator[str]:
        if not (judge := case.expect.judge):
            return
        graph = expectations.judging_graph(judge, self._compiled.graph if self._compiled else None)
        artifact = fill(judge.artifact, expectations.scope_after(case, found))
        inputs = {"artifact": artifact, "criteria": judge.model_dump(mode="json")["criteria"]}
        # Without the variant's settings, so that both sides of a comparison have the same judge.
        options = self._options_for(graph, case, {"check": ""})
        if judge.model:
            options.settings.pop("model", None)
        opening = start.from_file(handle, self._path, graph, f"Judge {case.name}", inputs, options)
        yield from expectations.verdict_of(
            judge, report(_run_answering_gates(handle, opening, case, []))
        )

    def _repository_fault(self, case: Case) -> tuple[str, str] | None:
        if not case.repository:
            return None
        if not (folder := self._folder_of(case)).is_dir():
            return f"`{case.repository}` is no folder", "give its path from this file's folder"
        if (root := ProjectHandle(folder).root) != folder.resolve():
            hint = "name that project, run `git init` in the folder, or move it out"
            return f"`{case.repository}` is only a part of the project in {root}", hint
        return None

    def _folder_of(self, case: Case) -> Path:
        return self._path.parent / Path(case.repository or "").expanduser()


def _run_answering_gates(
    handle: ProjectHandle,
    opening: AbstractContextManager[ActiveRun],
    case: Case,
    refused: list[str],
) -> Run:
    """Drives the run until it stops for anything but a gate that the case answers."""
    asked: Counter[str] = Counter()
    with opening as active:
        run = active.run
        while True:
            asyncio.run(carry_until_signalled(handle, active))
            if run.state.status == "interrupted":
                raise KeyboardInterrupt
            waiting = (
                (each.node, case.answers.get(each.node.rpartition(".")[2])) for each in gates(run)
            )
            gate, answers = next((each for each in waiting if each[1]), ("", None))
            if not answers or run.state.status != "waiting":
                return run
            answer = answers[min(asked[gate], len(answers) - 1)]
            asked[gate] += 1
            try:
                active = apply_alone(handle, run, commands.Answer(answer, gate)) or active
            except InputError as error:
                refused.append(f"`{answer}`: {error.cause}")
                return run
