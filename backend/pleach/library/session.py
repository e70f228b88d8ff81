"""A conversation of many turns, with a run for each."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Unpack, cast

from pydantic import ValidationError

from pleach.errors import InputError, listed
from pleach.library.build import Build
from pleach.library.choices import Going, Starting, handle_for, require_known, require_name
from pleach.library.graph import Graph
from pleach.library.in_process import blocking
from pleach.library.introspection.state_class import S, faults_in
from pleach.library.result import Result
from pleach.library.runnable import Runnable
from pleach.projects.handle import ProjectHandle
from pleach.runs import sessions
from pleach.runs.goal_context import latest_exchanges
from pleach.steps.program import stop_if_importing
from pleach.store.request import Exchange
from pleach.store.run import Run


@dataclass(frozen=True)
class Turn(Generic[S]):
    """One message in a session, with the result of the run that answered it."""

    text: str
    """What was sent."""
    result: Result[S]


class Session(Generic[S]):
    """A conversation with a graph or an agent, in which each turn is a run.

    All that it knows is in the log, so the same id and user take it up again anywhere.
    """

    def __init__(
        self, runnable: Runnable[S], /, id: str | None = None, **choices: Unpack[Starting]
    ) -> None:
        if not isinstance(runnable, Runnable):
            raise TypeError(f"a session is with a graph or an agent, and not {runnable!r:.60}")
        require_known(choices, Starting)
        self.id: str = require_name("id", id) or secrets.token_hex(8)
        self.user: str | None = require_name("user", choices.get("user"))
        self._runnable = runnable
        # Settled now, since a program may change its folder between two turns.
        self._project = handle_for(choices.get("project", ".")).root
        self._choices: Starting = {**choices, "project": self._project}

    @property
    def turns(self) -> list[Turn[S]]:
        """So far, oldest first, with those that failed."""
        results = [*self._latest_first(ProjectHandle(self._project), self._runnable._built())]
        return [Turn(result._run.request.text, result) for result in reversed(results)]

    def send(
        self, text: str, inputs: Mapping[str, Any] | S | None = None, **choices: Unpack[Going]
    ) -> Result[S]:
        """Starts the next turn; or answers the last one, if that has asked a question."""
        stop_if_importing()
        return blocking(self.asend(text, inputs, **choices))

    async def asend(
        self, text: str, inputs: Mapping[str, Any] | S | None = None, **choices: Unpack[Going]
    ) -> Result[S]:
        return await self._send(text, inputs, choices)

    def __repr__(self) -> str:
        whose = f" of {self.user}" if self.user else ""
        return f"<pleach.Session {self.id}{whose}, with {self._runnable.name}>"

    @staticmethod
    def _all(runnable: Runnable[S], **choices: Unpack[Starting]) -> "list[Session[S]]":
        """One user's with this graph or agent. The one that was last used comes first."""
        firsts = sessions.first_turns(handle_for(choices.get("project", ".")), choices.get("user"))
        ids = (run.request.session for run in firsts if run.request.file == runnable.name)
        return [Session(runnable, id, **choices) for id in ids]

    async def _send(
        self, text: str, inputs: Mapping[str, Any] | S | None, choices: Going, **asked: Any
    ) -> Result[S]:
        """`asked` are further fields of a new run's request."""
        stop_if_importing()
        if not isinstance(text, str):
            raise TypeError("the first argument is the message; give the state as `inputs=`")
        for name in choices.keys() & (Starting.__annotations__.keys() - Going.__annotations__):
            raise TypeError(f"`{name}` is for the whole session: give it to `Session`")
        chosen = cast(Starting, {**self._choices, **choices})
        handle, build = ProjectHandle(self._project), self._runnable._built()
        async with sessions.taking_a_turn(handle, self.user, self.id):
            asked |= {"session": self.id, "turn": 1}
            if last := next(self._latest_first(handle, build), None):
                if last.status in ("running", "waiting", "paused"):
                    return await self._answer(last, text, inputs, chosen)
                before = last._run.request
                asked |= {"turn": before.turn + 1, "conversation": before.conversation or last.id}
                asked["history"] = latest_exchanges(_exchanges(self._finished(handle, build)))
                inputs = self._on_top_of(next(self._finished(handle, build), None), inputs)
            return await self._runnable._start(text, inputs, chosen, **asked)

    async def _answer(
        self, last: Result[S], text: str, inputs: object, chosen: Starting
    ) -> Result[S]:
        turn, own = f"the last turn of session `{self.id}`, run {last.id},", "turns[-1].result"
        if last.status == "running":
            raise InputError(f"{turn} is going on elsewhere", "send this when it has stopped")
        if last.status == "paused" or not last.gates:
            verb = "resume" if last.status == "paused" else "approve"
            hint = f"call `{own}.{verb}()`, or give it up with `pleach cancel {last.id}`"
            raise InputError(f"{turn} is {last.status}", hint)
        if len(last.gates) > 1:
            cause = f"{turn} has questions from {listed(gate.node for gate in last.gates)}"
            raise InputError(cause, f"`pleach resume {last.id} --node NODE --answer TEXT`")
        if inputs:
            raise InputError(f"{turn} asks: {last.gates[0].prompt}", "answer it without `inputs`")
        going = {name: value for name, value in chosen.items() if name in Going.__annotations__}
        return await last.aresume(text, **cast(Going, going))

    def _on_top_of(
        self, last: Result[S] | None, inputs: Mapping[str, Any] | S | None
    ) -> Mapping[str, Any] | S | None:
        """A graph's turn starts from the last one's state. An agent's state lasts one run."""
        graph = self._runnable
        if last is None or not isinstance(graph, Graph) or not isinstance(inputs, Mapping | None):
            return inputs
        try:
            state = last.state
        except ValidationError as invalid:
            cause = f"the state that run {last.id} left no longer fits: {faults_in(invalid)}"
            raise InputError(cause, "give a whole state as `inputs`") from None
        return {name: getattr(state, name) for name in graph._state_class.fields} | dict(
            inputs or {}
        )

    def _finished(self, handle: ProjectHandle, build: Build) -> Iterator[Result[S]]:
        return (each for each in self._latest_first(handle, build) if each.status == "finished")

    def _latest_first(self, handle: ProjectHandle, build: Build) -> Iterator[Result[S]]:
        """Lazily, so that a turn costs no more in a long conversation."""
        for id in reversed(sessions.turn_ids(handle, self.user, self.id)):
            run, name = Run(handle.store, id), self._runnable.name
            if run.request.file != name:
                cause = f"session `{self.id}` is with `{run.request.file}`, and not `{name}`"
                raise InputError(cause, "give this one another id")
            yield Result(handle, run, build, self._runnable._typed)


def _exchanges(results: Iterable[Result[S]]) -> Iterator[Exchange]:
    return (Exchange(result._run.request.text, result.text) for result in results)
