"""A session with an app, whose turns are given the app's settings."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any, Unpack

from pleach.library.choices import Going, Starting
from pleach.library.result import Result
from pleach.library.runnable import Runnable
from pleach.library.session import Session
from pleach.projects.handle import ProjectHandle
from pleach.runs import commands
from pleach.runs.dispatch import send_command


class Chat(Session[Any]):
    """A session whose every turn is given the app's current settings."""

    def __init__(
        self,
        runnable: Runnable[Any],
        id: str | None,
        values: Callable[[], dict[str, Any]],
        /,
        **choices: Unpack[Starting],
    ) -> None:
        super().__init__(runnable, id, **choices)
        self._values = values

    async def _send(
        self, text: str, inputs: Mapping[str, Any] | Any | None, choices: Going, **asked: Any
    ) -> Result[Any]:
        return await super()._send(text, inputs, choices, app=self._values(), **asked)

    async def _answer(
        self, last: Result[Any], text: str, inputs: object, chosen: Starting
    ) -> Result[Any]:
        def adjust() -> None:
            with send_command(
                ProjectHandle(self._project), last.id, commands.Adjust(self._values())
            ):
                pass

        if last.status == "waiting":
            await asyncio.to_thread(adjust)
        return await super()._answer(last, text, inputs, chosen)
