"""A run that has stopped, and the ways to carry it on."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, Generic, Unpack

from pleach.engine.events import Outcome, RunStatus
from pleach.errors import PleachError
from pleach.graph.pictures.picture import Picture
from pleach.graph.state import Values
from pleach.library.build import Build
from pleach.library.choices import Going, options_from
from pleach.library.drawable import Drawable
from pleach.library.events import Event, event_of
from pleach.library.in_process import blocking, follow, host
from pleach.library.introspection.state_class import S
from pleach.projects.handle import ProjectHandle
from pleach.reports import plans
from pleach.reports.headlines import Spent
from pleach.reports.pictures import run_picture
from pleach.reports.run_report import report
from pleach.reports.schema import Gate, NodeReport, RunReport, Trouble
from pleach.reports.versions import decision_version
from pleach.runs import commands, forks
from pleach.runs.dispatch import send_command, take_over
from pleach.steps.active_run import ActiveRun
from pleach.steps.outline import Outline
from pleach.steps.program import imported, stop_if_importing
from pleach.store.run import Run
from pleach.store.verdict import Verdict


class Result(Drawable, Generic[S]):
    """How a run stood when it stopped. It stays as it is: carrying the run on gives another."""

    def __init__(
        self,
        handle: ProjectHandle,
        of: Run | ActiveRun,
        build: Build | None,
        typed: Callable[[Values], S],
    ) -> None:
        """Without a build, the run's program is imported, but only if the run is carried on."""
        # An active run's outline has already worked most of the state out.
        self._outline = None if isinstance(of, Run) else of.outline
        run = of if isinstance(of, Run) else of.run
        self._handle, self._run, self._given, self._typed = handle, run, build, typed
        self.id: str = run.id
        self.status: RunStatus = run.status()

    @cached_property
    def state(self) -> S:
        reducers = self._given.program.reducers if self._given else None
        return self._typed((self._outline or Outline(self._run, reducers)).state_now())

    @property
    def text(self) -> str:
        """The last thing that a node said in words, such as an agent's answer."""
        run, declared = self._run, {vertex.id for vertex in self._run.state.topology.nodes}
        for step in reversed(run.state.history(run.state.heads)):
            if step.node in declared and isinstance(text := run.output(step).get("text"), str):
                return text
        return ""

    @cached_property
    def nodes(self) -> dict[str, NodeReport]:
        """By id, with children too, as `PARENT.STEP.CHILD`."""
        return self._report.nodes | self._report.children

    @property
    def steps(self) -> list[str]:
        """The ids of its nodes' finished steps, in causal order."""
        state = self._run.state
        return [
            each.id for each in state.history(state.heads) if each.node in state.topology.vertex
        ]

    @property
    def usage(self) -> Spent:
        return self._report.usage

    @property
    def check(self) -> Outcome | None:
        """How the result's check came out, as `check` in `pleach show --json`."""
        return self._report.check

    @property
    def verdict(self) -> Verdict | None:
        """What the checks have shown: a `summary`, its `parts`, and the `untested` lines."""
        return self._report.verdict

    @property
    def problems(self) -> list[Trouble]:
        return self._report.problems

    @property
    def gates(self) -> list[Gate]:
        """The questions that wait for a person."""
        return self._report.gates

    @property
    def plan(self) -> dict[str, Any]:
        """The graph, in the workflow format."""
        return plans.definition_of(self._run)

    @cached_property
    def events(self) -> list[Event]:
        return [event_of(self._run, record) for record in self._run.records]

    def raise_for_status(self) -> "Result[S]":
        """Raises `PleachError` unless the run has finished."""
        if self.status == "finished":
            return self
        said = [f"{each.node}: {each.cause}\n{each.detail}".strip(": \n") for each in self.problems]
        said += [f"{gate.node} asks: {gate.prompt}" for gate in self.gates]
        hint = next((each.hint for each in self.problems), f"see `pleach show {self.id}`")
        raise PleachError(f"run {self.id} is {self.status}", hint, detail="\n".join(said))

    def resume(
        self, answer: str | None = None, *, after: str | None = None, **choices: Unpack[Going]
    ) -> "Result[S]":
        """Goes on from where it stopped; or, in a new run, from just `after` any finished step."""
        return blocking(self.aresume(answer, after=after, **choices))

    async def aresume(
        self, answer: str | None = None, *, after: str | None = None, **choices: Unpack[Going]
    ) -> "Result[S]":
        options = options_from(choices, Going, self._build)
        if after is None:
            # The question that this result shows, and not one that the run has come to since.
            shown = self.gates[0].step if answer is not None and len(self.gates) == 1 else None
            return await self._granted(commands.to_resume(options, None, answer, shown), choices)
        fork = forks.fork(self._handle, self.id, forks.Change(after=after), options)
        return await self._carried(fork, choices, seen=0)

    def approve(self, **choices: Unpack[Going]) -> "Result[S]":
        """Says yes to the plan or the publication that it waits for, and goes on."""
        options = options_from(choices, Going, self._build)
        command = commands.Approve(version=decision_version(self._run), options=options)
        return blocking(self._granted(command, choices))

    def reject(self) -> "Result[S]":
        def grant() -> None:
            with send_command(self._handle, self.id, commands.Reject(decision_version(self._run))):
                pass

        blocking(asyncio.to_thread(grant))
        return self._of(self._handle.run(self.id))

    def __repr__(self) -> str:
        causes = "".join(f"; {each.cause}" for each in self.problems[:1])
        return f"<pleach.Result of run {self.id}: {self.status}{causes}>"

    async def _granted(self, command: commands.RunCommand, choices: Going) -> "Result[S]":
        # Only the process that drives a run can ask `until` between two of its steps.
        way = take_over if choices.get("until") else send_command
        return await self._carried(
            way(self._handle, self.id, command), choices, len(self._run.records)
        )

    async def _carried(
        self, opening: AbstractContextManager[ActiveRun | None], choices: Going, seen: int
    ) -> "Result[S]":
        active = await host(self._handle, opening, self._build.program, self._typed, choices, seen)
        return self._of(active or await follow(self._handle.run(self.id), choices, seen))

    def _of(self, run: Run | ActiveRun) -> "Result[S]":
        return Result(self._handle, run, self._given, self._typed)

    @property
    def _build(self) -> Build:
        stop_if_importing()
        self._given = self._given or Build(imported(self._run.request, self.id))
        return self._given

    @cached_property
    def _report(self) -> RunReport:
        return report(self._run)

    def _picture(self) -> Picture:
        return run_picture(self._run)
