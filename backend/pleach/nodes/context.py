"""One step's view of its run: its input, its workspace, and the way to report what it does."""

import asyncio
import textwrap
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from pleach.engine import events as e
from pleach.engine.steps import Step
from pleach.errors import BudgetReached
from pleach.graph.references import Scope
from pleach.nodes.scope import StepScope
from pleach.nodes.session import Session
from pleach.workspace.backends import isolated_workspace
from pleach.workspace.interface import Site, Workspace
from pleach.workspace.shared import SharedWorkspace

T = TypeVar("T")


@dataclass(frozen=True)
class Result:
    output: dict[str, Any] = field(default_factory=dict)
    snapshot: e.Snapshot | None = None
    outcome: e.Outcome | None = None
    proposal: e.Proposal | None = None


class Paused(Exception):
    """Unwinds a step that a person has paused."""


class StepContext:
    def __init__(self, session: Session, step: Step) -> None:
        self.step = step
        self.session = session
        self.run = session.run
        self.graph = session.graph
        self.request = session.run.request
        self.settings = session.around.settings
        self.project = session.around.project
        self.source = session.run.state.files_of(step.source)
        self.pausing = asyncio.Event()
        self.heard = 0
        self.open_workspace: Workspace | None = None
        self.refused_hosts: list[str] = []
        self._contacted: set[tuple[str, int]] = set()
        self._sites: list[Site] = []

    @cached_property
    def scope(self) -> Scope:
        """Empty for a plan, whose text holds no references."""
        return StepScope(self.run, self.graph, self.step.parents) if self.request.file else {}

    @property
    def setup(self) -> str | None:
        return self.settings.setup or self.graph.setup

    @property
    def earlier_step(self) -> Step | None:
        """The node's step before this one."""
        return (
            self.run.state.nodes[self.step.node].steps[self.step.number - 2]
            if self.step.number > 1
            else None
        )

    @property
    def read_only(self) -> bool:
        node = self.graph.node.get(self.step.node)
        return node is not None and (node.access or self.graph.access) == "read-only"

    @asynccontextmanager
    async def workspace(
        self, source: e.Snapshot | None = None, *, disposable: bool = False
    ) -> AsyncIterator[Workspace]:
        site = replace(
            self.session.site(self.run.scratch_name(self.step), source or self.source),
            disposable=disposable or self.read_only,
            on_contact=self._on_contact,
            on_change=lambda *trees: self.run.append(e.ProjectChanged(*self._ids, *trees)),
        )
        self._sites.append(site)
        isolated = self.run.state.policy.isolated
        workspace = isolated_workspace(site) if isolated else SharedWorkspace(site)
        self.open_workspace = workspace
        try:
            yield workspace
        finally:
            self.open_workspace = None
            await workspace.close()

    def commit_message(self, summary: str, whole_run: bool = False) -> str:
        subject = textwrap.shorten(summary.strip().partition("\n")[0], 72, placeholder="...")
        body = "" if subject == summary.strip() else f"{summary.strip()}\n\n"
        node = "" if whole_run else f"Pleach-Node: {self.step.node}\n"
        return f"{subject}\n\n{body}Pleach-Run: {self.run.id}\n{node}"

    def changed_files(self, snapshot: e.Snapshot | None) -> list[str]:
        spans = self.run.state.changes_by([replace(self.step, snapshot=snapshot)])
        changes = (self.project.objects.changes(*span) for span in spans)
        return sorted({change.path for each in changes for change in each})

    def clean_up(self) -> None:
        """Once the step's result is logged, and no sooner, its scratch files can go."""
        for site in self._sites:
            self.project.clear_scratch(site.name)
            if not self.step.snapshot or self.step.snapshot.layer != site.name:
                self.project.layers.discard(site.name)

    def check_budget(self) -> None:
        spent, budget = self.run.state.usage, self.session.around.settings.budget
        if spent.tokens >= budget.tokens:
            cause = f"the run has reached its budget of {budget.tokens:,} tokens"
            raise BudgetReached(cause, f"raise it: `pleach resume {self.run.id} --max-tokens N`")
        if spent.cost_usd >= budget.cost_usd:
            cause = f"the run has reached its budget of ${budget.cost_usd:g}"
            raise BudgetReached(cause, f"raise it: `pleach resume {self.run.id} --max-cost USD`")

    def spent(self, model: str, usage: e.Usage) -> None:
        limited = "cost_usd" in self.request.settings.get("budget", {})
        if limited and usage.unpriced_requests and not self.run.state.usage.unpriced_requests:
            cause = f"{model} has no known price, so the cost limit does not count it"
            self.warn(e.Problem(cause, "use --max-tokens, or set the provider's `prices`"))
        self.run.append(e.ModelCalled(*self._ids, model, usage))

    def used_tool(self, name: str) -> None:
        self.run.append(e.ToolCalled(*self._ids, name))

    def checked(self, passed: bool, detail: object) -> None:
        self.run.append(e.CheckRan(*self._ids, passed, self.run.store.blobs.put(detail)))

    def doing(self, activity: str, text: str = "") -> None:
        self.session.activity[self.step.node] = self.redact(activity), self.redact(text)

    def messages(self) -> list[str]:
        """All that a person has told this node."""
        told = self.run.state.messages[self.step.node]
        self.heard = len(told)
        return [self.run.store.blobs.get(blob) for blob in told]

    async def unless_paused(self, work: Coroutine[Any, Any, T]) -> T:
        """A request to a model can be dropped and made again. A tool is left to finish."""
        working, paused = asyncio.create_task(work), asyncio.create_task(self.pausing.wait())
        try:
            if not self.run.state.is_held(self.step.node):
                await asyncio.wait([working, paused], return_when=asyncio.FIRST_COMPLETED)
            if not working.done():
                raise Paused
            return working.result()
        finally:
            working.cancel()
            paused.cancel()
            await asyncio.gather(working, paused, return_exceptions=True)

    def warn(self, problem: e.Problem) -> None:
        self.run.append(e.Warned(*self._ids, self.fit_to_log(problem)))

    def fit_to_log(self, problem: e.Problem) -> e.Problem:
        """It may name a file whose name is not UTF-8."""
        texts = map(self.redact, (problem.cause, problem.hint))
        return e.Problem(*(text.encode(errors="backslashreplace").decode() for text in texts))

    def redact(self, text: str) -> str:
        return self.session.around.catalog.redact(text)

    @property
    def _ids(self) -> tuple[str, e.StepId]:
        return self.step.node, self.step.id

    def _on_contact(self, host: str, port: int, allowed: bool) -> None:
        if (host, port) in self._contacted:
            return
        self._contacted.add((host, port))
        self.run.append(e.HostContacted(*self._ids, host, port, allowed))
        if not allowed:
            self.refused_hosts.append(f"{host}:{port}")
            hint = f"grant it with --allow-host {host}:{port}"
            if self.settings.sandbox.network == "off":
                hint = "the setting `sandbox.network` is `off`"
            self.warn(e.Problem(f"the sandbox refused a connection to {host}:{port}", hint))
