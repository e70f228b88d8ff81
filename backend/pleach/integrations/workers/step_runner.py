"""One step on a worker, from its briefing to its last call."""

import asyncio
import os
import secrets
import threading
from dataclasses import replace
from typing import Any, get_args

from pleach.agents.outside.roster import Roster
from pleach.config.run_config import load_run_config
from pleach.errors import PleachError
from pleach.graph.references import fill_text
from pleach.integrations.bundles import unfinished
from pleach.integrations.bundles.manifest import Unfinished
from pleach.integrations.workers import placement, protocol
from pleach.integrations.workers.project_cache import ProjectCache
from pleach.integrations.workers.remote_owner import RemoteOwner
from pleach.integrations.workers.replica import OwnerLink, Replica, RunCache
from pleach.integrations.workers.tickets import SECRETS
from pleach.models.catalog import Catalog
from pleach.projects.handle import ProjectHandle
from pleach.runtime.dispatch import perform
from pleach.runtime.step_events import explained
from pleach.settings import sources
from pleach.settings.masks import Masks
from pleach.settings.schema import Network
from pleach.steps.active_run import ActiveRun, RunConfig
from pleach.steps.context import Paused, StepContext
from pleach.store.cache import digest
from pleach.store.log import Store
from pleach.store.request import Request
from pleach.store.run import Run

_REPORT_SECONDS = 0.2


class StepRunner:
    """Fetches a step's files on a worker, runs its node, and sends the result to the owner."""

    def __init__(
        self,
        handle: ProjectHandle,
        own: Request,
        link: OwnerLink,
        told: protocol.Briefing,
        known: RunCache,
        cache: ProjectCache,
    ) -> None:
        """`own` holds the worker's flags and its kind of workspace."""
        self._handle, self._own, self._link, self._told = handle, own, link, told
        self._known, self._cache, self._project = known, cache, cache.project
        self._name = f"step-{secrets.token_hex(6)}"
        # The worker's own store is only for its cache of models' replies.
        self._run = Run(Store(self._project.store), told.run, source=Replica(link, known))
        self._step = self._run.state.steps[told.step]
        self._context: StepContext | None = None

    def carry_out(self, stop: threading.Event) -> protocol.Ending:
        try:
            return asyncio.run(self._to_the_end(stop))
        finally:
            self._project.clear_scratch(self._name)
            self._project.layers.discard(self._name)

    async def _to_the_end(self, stop: threading.Event) -> protocol.Ending:
        working = asyncio.create_task(self._work())
        try:
            while not (await asyncio.wait([working], timeout=_REPORT_SECONDS))[0]:
                if self._report() == "stop" or stop.is_set():
                    break
        finally:
            working.cancel()
            await asyncio.wait([working])
        error = Paused() if working.cancelled() else working.exception()
        ending: protocol.Ending
        if error and not isinstance(error, Paused) and not self._context:
            raise error  # The fault is this machine's, so another is to have the step.
        if isinstance(error, Exception):
            trouble = None
            if self._context and not isinstance(error, Paused):
                trouble = protocol.Trouble.of(explained(error), self._context.redact)
            ending = protocol.GiveBack(trouble, await asyncio.to_thread(self._deliver_unfinished))
        else:
            ending = working.result()
        self._link.ask(ending)
        return ending

    def _report(self) -> protocol.Orders:
        context = self._context
        activity = context.active.activity.pop(self._step.node, None) if context else None
        orders: protocol.Orders = self._link.ask(protocol.Doing(activity), protocol.Orders)
        if context:
            context.pausing.set() if orders == "pause" else context.pausing.clear()
        return orders

    async def _work(self) -> protocol.Finish:
        await asyncio.to_thread(self._fetch)
        active = ActiveRun(self._run, self._config(), backend=self._own.backend)
        active.config.redact.project |= Masks(self._told.secrets, self._told.secret_files)
        owner = RemoteOwner(active, self._link, self._told, self._cache, self._name)
        context = StepContext(active, self._step, owner)
        context.source = context.source if self._told.stacks else None
        if not placement.is_for_a_worker(context) or placement.obstacle(context):
            raise PleachError("it would act outside the sandbox, which no worker does for a run")
        if left := self._told.unfinished:
            site = active.site(self._name, context.source)
            where = self._project.root, site, self._run.state, self._step
            unfinished.restore(self._cache.content_store, left, *where)
        self._context = context
        assert context.node is not None
        result = await perform(context, context.node)
        context.changed_files(result.snapshot)  # Hands the files in, if the node has not.
        has_snapshot = result.snapshot is not None
        output, patches = context.redact.throughout([result.output, result.patches])
        return protocol.Finish(
            output, patches, result.outcome, has_snapshot, result.fell_back, result.heard
        )

    def _fetch(self) -> None:
        state = self._run.state
        snapshots = filter(None, (state.base, state.files_of(self._step.source)))
        for snapshot, stack in zip(snapshots, self._told.stacks, strict=False):
            self._cache.fetch(snapshot, stack)
        if self._told.unfinished:
            self._cache.fetch_contents(self._told.unfinished.items)

    def _deliver_unfinished(self) -> Unfinished | None:
        """Sends the owner the step's files so far. None leaves the owner's copy as it is."""
        if not self._context or not self._context.source:
            return None
        site = self._context.active.site(self._name, self._context.source)
        left = unfinished.save(self._cache.content_store, site, self._run.state, self._step)
        if left:
            self._cache.deliver(left.items)
        return left or (self._told.unfinished and Unfinished())

    def _config(self) -> RunConfig:
        key, configs = digest([self._told.settings, self._run.state.request]), self._known.configs
        config = configs[key] = configs.get(key) or self._load_config()
        sandbox = replace(config.sandbox, env=self._with_virtualenvs(dict(config.sandbox.env)))
        return replace(config, project=self._project, sandbox=sandbox)

    def _load_config(self) -> RunConfig:
        """The run says what to do. Keys, secrets and grants are the worker's own."""
        request, theirs = self._run.request, sources.validated(self._told.settings, "the run")
        networks = theirs.sandbox.network, sources.of_user().sandbox.network
        narrowed = {
            "sandbox": {"network": min(networks, key=get_args(Network).index)},
            "limits": {"check_time": theirs.limits.check_time},
        }
        asked = Request(
            settings=sources.merged(self._own.settings, narrowed),
            env_file=self._own.env_file,
            providers={name: self._filled(each) for name, each in request.providers.items()},
            secrets=request.secrets,
        )
        config = load_run_config(self._handle, asked)
        config.redact.add(config.env.get(name, "") for name in SECRETS)
        config.redact.project = Masks()  # The folder that the worker runs in is not the project.
        taken = (self._told.settings.keys() - narrowed.keys()) | {"mcp_servers", "skills"}
        settings = config.settings.model_copy(update={key: getattr(theirs, key) for key in taken})
        catalog = Catalog(settings, config.env, request.default_model)
        roster = Roster(settings, catalog, request.settings)
        return replace(config, settings=settings, catalog=catalog, roster=roster)

    def _filled(self, provider: dict[str, Any]) -> dict[str, Any]:
        url = fill_text(provider["base_url"], {}, lambda hole: self._told.variables.get(hole.name))
        return provider | {"base_url": url}

    def _with_virtualenvs(self, env: dict[str, str]) -> dict[str, str]:
        """A workspace looks for them in the project's own folder, which is not on this machine."""
        if (base := self._run.state.base) and self._told.stacks:
            view, root = self._project.stack(base), self._project.root
            found = [str(root / path) for path in (".venv/bin", "venv/bin") if view.find(path)]
            env["PATH"] = os.pathsep.join([*found, env["PATH"]])
        return env
