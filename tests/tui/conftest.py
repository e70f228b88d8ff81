import asyncio
import inspect
import os
from contextlib import asynccontextmanager
from pathlib import Path
from unittest import mock

import pytest
from textual import events

from pleach.config.options import Options
from pleach.runs.commands import Cancel
from pleach.tui.app import PleachApp
from pleach.tui.local import LocalRuns, LocalSetup
from pleach.tui.remote import Server
from tests.rig.forking import background_runs_forked


def pytest_pyfunc_call(pyfuncitem):
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    asyncio.run(
        test(**{name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters})
    )
    return True


class Person:
    """Presses keys, and reads the screen."""

    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def until(self, condition):
        for _ in range(4000):
            if found := condition():
                return found
            await asyncio.sleep(0.03)
        raise AssertionError(f"it never happened\n{self.screen}")

    async def sees(self, *texts):
        await self.until(lambda: all(map(self.screen.__contains__, texts)))

    async def press(self, *keys, then=()):
        await self.pilot.press(*keys)
        await self.sees(*([then] if isinstance(then, str) else then))

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def fill(self, *answers, then=()):
        """One answer for each field, from the one in focus; None leaves a field as it is."""
        for answer in answers:
            if answer is not None:
                await self.pilot.press("end", "ctrl+u")
                await self.paste(answer)
            await self.pilot.press("down")
        await self.press("ctrl+s", then=then)

    async def choose(self, start, then=()):
        options = await self.until(lambda: self.app.screen.query("OptionList"))
        prompts = [option.prompt.plain for option in options.first().options]
        options.first().highlighted = next(n for n, p in enumerate(prompts) if p.startswith(start))
        await self.press("enter", then=then)


@pytest.fixture
def tui(user, monkeypatch):
    """Opens the terminal UI in this process, with the user's environment, which runs inherit."""

    @asynccontextmanager
    async def opened(file=None, attach=None, run=None, **settings):
        runs = Server(attach) if attach else LocalRuns(user.project)
        local = None if attach else LocalSetup(Path(), Options(settings))
        app = PleachApp(runs, local, file and Path(file), run and runs.follow(run))
        async with app.run_test(size=(80, 24)) as pilot:
            person = Person(pilot)
            await person.sees("q quit")
            yield person

    monkeypatch.chdir(user.project)
    with mock.patch.dict(os.environ, user.env, clear=True), background_runs_forked():
        yield opened
        runs = LocalRuns(user.project)
        for run in (run for run in runs.headlines() if run.status == "running"):
            runs.follow(run.id).send(Cancel())
