"""The main screen: keeps up with the file and the run, and hands each key to its own code."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from pleach.errors import PleachError
from pleach.graph.schema.workflow import Graph
from pleach.reports.schema import RunDetail
from pleach.text.formats import label
from pleach.text.styled import line
from pleach.tui import threads, workflow
from pleach.tui.dialogs import Dialog
from pleach.tui.keys.runs import PAUSING
from pleach.tui.keys.table import KEYS, in_the_bar
from pleach.tui.local import LocalSetup
from pleach.tui.panes import GraphPane, KeyBar, TextPane
from pleach.tui.paragraphs import failure
from pleach.tui.run_scene import run_scene, spotlight
from pleach.tui.runs import FollowedRun, Runs
from pleach.tui.scene import WHOLE, Scene, empty_scene, file_scene

T = TypeVar("T")

_LOOK_SECONDS = 0.15
_RETRY_SECONDS = 1.0


class PleachApp(App[None]):
    """The Textual application, which shows one workflow file or follows one run."""

    CSS_PATH = "app.tcss"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = "#graph"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(Binding(key.binding, f"key({index})") for index, key in enumerate(KEYS)),
        Binding("ctrl+c", "quit", priority=True),
    ]

    def __init__(
        self,
        runs: Runs,
        local: LocalSetup | None = None,
        file: Path | None = None,
        followed: FollowedRun | None = None,
    ) -> None:
        """Without `local`, it is attached to a server, and has no files."""
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.runs, self.local, self.followed = runs, local, followed
        self.workflow = workflow.read(file) if file else None
        self.run_detail: RunDetail | None = None
        """That of `followed`, as it was last seen."""
        self.typed: dict[Path, dict[str, str]] = {}
        """The inputs that each file was last run with."""
        self.node = WHOLE
        self._chosen = False
        """The person has selected a node, so the selection no longer follows the work."""
        self._scene = Scene(Text())
        self._drawn: object = None
        self._in_a_key = False
        self._noted = ""
        self._wake = asyncio.Event()

    def compose(self) -> ComposeResult:
        yield Static(id="title", markup=False)
        with Horizontal(id="panes"):
            yield GraphPane(self._choose)
            with Vertical(id="right"):
                yield TextPane("detail")
                yield TextPane("log")
        yield Static(id="alert", markup=False)
        yield Static(id="note", markup=False)
        yield KeyBar()

    def on_mount(self) -> None:
        self._main = self.screen
        self.note("")
        self.run_worker(self._keep_up())

    async def on_unmount(self) -> None:
        if self.followed:
            await threads.reading(self.followed.close)

    def _choose(self, node: str) -> None:
        self.node, self._chosen = node, True
        self._wake.set()

    def action_key(self, index: int) -> None:
        async def carry_out() -> None:
            try:
                await KEYS[index].work(self)
            except PleachError as error:
                await self.ask(Dialog[None]("That did not work", failure(error)))
            finally:
                self._in_a_key = False
                self._wake.set()

        if self._in_a_key and KEYS[index].name != "q":
            return
        if refusal := KEYS[index].refusal(self):
            self.note(refusal.strip())
        else:
            self._in_a_key = True
            self.note("")
            self.run_worker(carry_out())

    async def ask(self, dialog: Dialog[T]) -> T | None:
        return await self.push_screen_wait(dialog)

    def note(self, text: str) -> None:
        """It stays until the next key that does something."""
        self._noted = text
        for shown in self._main.query("#note").results(Static):  # None, once the app is ending.
            shown.update(line(text))
            shown.display = bool(text)

    async def open(self, path: Path, node: str = WHOLE) -> None:
        """Shows a file. A run that was being followed goes on."""
        earlier = self.workflow if self.workflow and self.workflow.path == path else None
        self.workflow = await threads.reading(workflow.read, path, earlier)
        self.follow(None)
        self.node = node

    def opened(self) -> tuple[Path, Graph, str]:
        """For a key that needs a valid file: it, its graph, and the selected node if it has it."""
        assert self.workflow is not None
        assert self.workflow.compiled is not None
        graph = self.workflow.compiled.graph
        return self.workflow.path, graph, self.node if self.node in graph.node else WHOLE

    def follow(self, followed: FollowedRun | None) -> None:
        if self.followed:
            self.run_worker(threads.reading(self.followed.close))
        self.followed, self.run_detail, self._drawn = followed, None, None
        self.node, self._chosen = WHOLE, False
        self._wake.set()

    async def _keep_up(self) -> None:
        troubled = False
        while True:
            self._wake.clear()
            try:
                await self._look_at_the_file()
                await (self._look_at_the_run() if self.followed else self._draw_the_file())
                if troubled:
                    self._draw(self._scene)
                troubled = False
            except PleachError as error:
                alert = line(("! Trying again: ", "bold red"), error.cause)
                self._draw(self._scene, alert)
                troubled = True
            with suppress(TimeoutError):
                async with asyncio.timeout(_RETRY_SECONDS if troubled else _LOOK_SECONDS):
                    await self._wake.wait()

    async def _look_at_the_file(self) -> None:
        before = self.workflow
        if before and (now := await threads.reading(before.reread)) and self.workflow is before:
            self.workflow, run = now, self.run_detail
            if run and run.status in ("running", "waiting", "paused"):
                self.note(f"{now.path.name} has changed. Esc shows it; the run goes on as it was.")
            elif run and not self._in_a_key:
                self.follow(None)

    async def _draw_the_file(self) -> None:
        shown, node = self.workflow, self.node
        if self._drawn != (shown, node):
            making: Callable[[], Scene] = partial(file_scene, shown, node) if shown else empty_scene
            scene = await threads.reading(making)
            if not self.followed and self.workflow is shown and self.node == node:
                self._drawn, self.node = (shown, scene.node), scene.node
                self._draw(scene)

    async def _look_at_the_run(self) -> None:
        followed, node = self.followed, self.node
        if self._noted == PAUSING and self.run_detail and self.run_detail.status != "running":
            self.note("")
        assert followed is not None
        if (view := await threads.reading(followed.look, node)) is None:
            return
        scene = await threads.reading(run_scene, view)
        if followed is not self.followed:
            return
        self.run_detail = view.detail
        if not self._chosen:
            self.node = spotlight(view.detail, node)
        elif self.node == node:
            self.node = scene.node
        if self.node != node:
            self._wake.set()
        self._draw(scene)

    def _draw(self, scene: Scene, alert: Text | None = None) -> None:
        if not self.is_running:
            return
        self._scene, main, alert = scene, self._main, alert or scene.alert
        subject = self.followed.id if self.followed else "", scene.node
        whole = "Run" if self.followed else "Workflow" if scene.rows else ""
        was_empty = main.has_class("empty")
        main.set_class(not scene.rows, "empty")
        main.set_class(bool(scene.rows) and not self.followed, "file")
        if was_empty and scene.rows:
            main.set_focus(main.query_one(GraphPane))
        main.query_one("#title", Static).update(scene.title)
        main.query_one(GraphPane).show(scene.rows, self.node)
        main.query_one("#detail", TextPane).show(label(scene.node) or whole, scene.detail, subject)
        main.query_one("#log", TextPane).show(scene.log_title, scene.log, subject, scene.streams)
        main.query_one("#alert", Static).update(alert)
        main.query_one("#alert").display = bool(alert)
        main.query_one(KeyBar).show(in_the_bar(self))
