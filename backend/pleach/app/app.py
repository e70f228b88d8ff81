"""A graph or an agent, with a command line and a page of its own."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NoReturn, Unpack

from pydantic import BaseModel

from pleach.app.action_runs import ActionRun
from pleach.app.chat import Chat
from pleach.app.domain import Domain, LiveDomain
from pleach.app.forms import plain
from pleach.app.settings import Settings
from pleach.app.tools import tools_of
from pleach.errors import InputError
from pleach.library.agent import Agent
from pleach.library.build import Build
from pleach.library.choices import Starting
from pleach.library.context import DOMAIN, SETTINGS
from pleach.library.introspection.source_locations import caller, origin
from pleach.library.introspection.state_class import as_json
from pleach.library.runnable import Definition, Runnable
from pleach.library.session import Session
from pleach.projects.handle import ProjectHandle
from pleach.steps import program
from pleach.store.request import Request


class App:
    """Gives a graph or an agent a command line and a page.

    Its runs, settings and domain belong to `project`: by default, that which holds its file.
    """

    def __init__(
        self,
        runnable: Runnable[Any],
        /,
        *,
        title: str | None = None,
        prompts: Sequence[str] = (),
        settings: type[BaseModel] | None = None,
        domain: type[BaseModel] | None = None,
        project: str | os.PathLike[str] | None = None,
    ) -> None:
        if not isinstance(runnable, Runnable):
            raise caller().refusal(f"{runnable!r:.60} cannot be an app", "give a graph or an agent")
        if isinstance(prompts, str) or not all(isinstance(each, str) for each in prompts):
            raise caller().refusal("`prompts` is not a list of texts", 'write `prompts=["…"]`')
        self.title: str = title or runnable.name
        self._prompts = list(prompts)
        self._folder = Path(project).expanduser().absolute() if project else _home()
        self._settings = None if settings is None else Settings(settings, origin().file.name)
        self._domain = None if domain is None else Domain(domain)
        self._action_runs: dict[str, ActionRun] = {}

        functions: dict[str, Callable[..., Any]] = {}
        if self._settings:
            functions[SETTINGS] = self._settings.of
        if self._domain:
            functions[DOMAIN] = partial(LiveDomain, self._domain)
            for name, action in self._domain.actions.items():
                self._action_runs[name] = ActionRun(self._domain, action, functions)
            if isinstance(runnable, Agent):
                runnable = runnable._with_tools(*tools_of(self._domain))
        self._runnable = _with_functions(runnable, functions)

    @property
    def settings(self) -> Any:
        """A copy, as the next run will get them."""
        return self._settings.current(self._handle()) if self._settings else None

    @property
    def domain(self) -> Any:
        """A copy, as it is now."""
        return self._domain.current(self._handle().folder) if self._domain else None

    def configure(self, /, **changes: object) -> None:
        """Changes the settings of later runs, as the page's form does."""
        self._require_settings().change(self._handle(), as_json(changes))

    def session(self, id: str | None = None, **choices: Unpack[Starting]) -> Session[Any]:
        """A conversation with it, as in its chat."""
        if "project" in choices:
            raise TypeError("`project` is for the whole app: give it to `App`")
        return self._chat(id, {}, choices)

    def main(self, args: Sequence[str] | None = None) -> NoReturn:
        """Does what the command line says, and exits."""
        program.stop_if_importing()
        from pleach.app.commands import main  # Slow to import.

        main(self, args)

    def __repr__(self) -> str:
        return f"<pleach.App {self.title}>"

    def _handle(self) -> ProjectHandle:
        """A new one each time, since threads must not share its connection."""
        return ProjectHandle(self._folder)

    def _made(self, request: Request) -> bool:
        """Whether it is this app's. The file counts, since two apps' agents may be unnamed."""
        own = self._runnable.name, self._runnable._origin.file.name
        return (request.file, Path(request.path or "").name) == own

    def _chat(self, id: str | None, changes: Mapping[str, Any], choices: Starting) -> Chat:
        chosen: Starting = {**choices, "project": self._folder}
        return Chat(self._runnable, id, partial(self._values, changes), **chosen)

    def _values(self, changes: Mapping[str, Any] | None = None) -> dict[str, Any]:
        if not self._settings and not changes:
            return {}
        return plain(self._require_settings().current(self._handle(), changes))

    def _require_settings(self) -> Settings[BaseModel]:
        if self._settings is None:
            raise InputError(f"`{self.title}` has no settings", "give `settings=` to `pleach.App`")
        return self._settings


def _home() -> Path:
    """The folder of the app's file, so that it finds its runs wherever it is started from."""
    built = origin()
    return built.file.resolve().parent if built.module else Path.cwd()


def _with_functions(
    runnable: Runnable[Any], functions: Mapping[str, Callable[..., Any]]
) -> Runnable[Any]:
    """A copy whose program also has `functions`, here and in any process that imports it."""

    def define(build: Build) -> Definition:
        build.program.functions |= functions
        return runnable._define(build)

    twin = copy.copy(runnable)
    vars(twin).update(_define=define, _origin=origin())
    program.offer(twin.name, lambda: twin._built().program)
    return twin
