"""Dialogs. Each does its work before it closes, so that an error leaves what was typed in place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, OptionList, Static
from textual.widgets.option_list import Option

from pleach.errors import PleachError
from pleach.text.formats import plain
from pleach.text.styled import line
from pleach.tui import threads
from pleach.tui.panes import KeyBar
from pleach.tui.paragraphs import failure

T = TypeVar("T")
Values = dict[str, str]


@dataclass(frozen=True)
class Field:
    """One line of input in a form, with its help and its first value."""

    name: str
    help: str = ""
    value: str = ""
    placeholder: str = ""
    hidden: bool = False


class _Entry(Input):
    def __init__(self, field: Field) -> None:
        value, placeholder = plain(field.value), plain(field.placeholder)
        super().__init__(value, placeholder, password=field.hidden, compact=True)
        self.field = field

    def _on_paste(self, event: events.Paste) -> None:
        # Textual would keep only the first line, of a private key too.
        event.prevent_default()
        event.stop()
        rows = event.text.splitlines()
        self.replace("\n".join(rows) if self.password else plain(" ".join(rows)), *self.selection)


class Dialog(ModalScreen[T | None]):
    """A modal screen that shows a text. It gives None when it is closed with nothing done."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "leave"),
        Binding("pageup", "read(-1)", priority=True),
        Binding("pagedown", "read(1)", priority=True),
    ]
    KEYS: ClassVar[list[tuple[str, str]]] = [("Esc", "close")]
    AUTO_FOCUS = "Input, OptionList"

    def __init__(self, title: str, text: Text | None = None) -> None:
        super().__init__()
        self._title = title
        self._text = Static(text or "", markup=False)
        self._reading = VerticalScroll(self._text, id="reading", can_focus=False)
        self._reading.display = bool(text)
        self._said = Static(id="said", markup=False)
        self._said.display = False
        self._busy = False

    def compose(self) -> ComposeResult:
        with Vertical(id="dialog") as box:
            box.border_title = line(self._title)
            yield self._reading
            with Vertical(id="asking"):
                yield from self.controls()
                yield self._said
                yield KeyBar()

    def controls(self) -> ComposeResult:
        yield from ()

    def on_mount(self) -> None:
        self.query_one(KeyBar).show(self.KEYS)

    def on_resize(self) -> None:
        self.call_after_refresh(self._fit)

    def update(self, text: Text) -> None:
        self._text.update(text)

    def action_leave(self) -> None:
        if not self._busy and self.is_active:
            self.dismiss(None)

    async def action_read(self, pages: int) -> None:
        lists = self.query(OptionList)
        if not self._reading.max_scroll_y and lists:
            await lists.first().run_action("page_down" if pages > 0 else "page_up")
        self._reading.scroll_relative(y=pages * (self._reading.size.height - 1), animate=False)

    def attempt(self, work: Callable[[], T]) -> None:
        async def then_close() -> None:
            try:
                self.dismiss(await threads.changing(work))
            except PleachError as error:
                self._busy = False
                self.say(failure(error))

        if not self._busy:
            self._busy = True
            self.say(line(("◐ Working…", "cyan")))
            self.run_worker(then_close())

    def say(self, text: Text) -> None:
        self._said.update(text)
        self._said.display = bool(text)
        self.call_after_refresh(self._fit)

    def _fit(self) -> None:
        """The text gives way, so that what is asked is always on the screen."""
        room = max(self.size.height - self.query_one("#asking").size.height - 3, 2)
        self._reading.styles.max_height = room
        more = [("PgUp PgDn", "scroll")] if self._reading.virtual_size.height > room else []
        self.query_one(KeyBar).show([*self.KEYS, *more])


class Waiting(Dialog[None]):
    """A dialog that is shown while slow work goes on."""

    KEYS: ClassVar[list[tuple[str, str]]] = [("Esc", "stop")]


class Form(Dialog[T]):
    """A dialog with fields to fill in, whose values go to its work."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "submit"),
        Binding("up", "app.focus_previous", priority=True),
        Binding("down", "app.focus_next", priority=True),
    ]

    def __init__(
        self,
        title: str,
        fields: Sequence[Field],
        work: Callable[[Values], T],
        text: Text | None = None,
    ) -> None:
        super().__init__(title, text)
        self._entries = [_Entry(field) for field in fields]
        self._work = work

    def controls(self) -> ComposeResult:
        width = min(max(len(entry.field.name) for entry in self._entries), 24) + 2
        with VerticalScroll(id="fields", can_focus=False):
            for entry in self._entries:
                name = Static(line(entry.field.name), classes="name")
                name.styles.width = width
                yield Horizontal(name, entry, classes="field")
        helped = any(entry.field.help for entry in self._entries)
        yield from [Static(id="help", markup=False)] if helped else ()

    @property
    def KEYS(self) -> list[tuple[str, str]]:  # type: ignore[override]
        several = [("Enter", "next, then done"), ("Ctrl-S", "done"), ("↑↓", "move")]
        return [*(several if len(self._entries) > 1 else [("Enter", "done")]), ("Esc", "cancel")]

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        for help in self.query("#help").results(Static):
            help.update(line(event.widget.field.help if isinstance(event.widget, _Entry) else ""))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.action_submit() if event.input is self._entries[-1] else self.focus_next()

    def action_submit(self) -> None:
        values = {e.field.name: e.value if e.password else e.value.strip() for e in self._entries}
        self.attempt(partial(self._work, values))


class Choice(Dialog[T]):
    """A dialog with a list of options, of which the chosen one goes to its work."""

    KEYS: ClassVar[list[tuple[str, str]]] = [("↑↓", "move"), ("Enter", "choose"), ("Esc", "cancel")]

    def __init__(
        self,
        title: str,
        options: Sequence[tuple[str, Text]],
        work: Callable[[str], T],
        text: Text | None = None,
    ) -> None:
        super().__init__(title, text)
        self._options = options
        self._work = work

    def controls(self) -> ComposeResult:
        options = OptionList(*(Option(shown) for _, shown in self._options), compact=True)
        # A list alone may fill the dialog; beneath a text, it leaves room to read.
        options.set_class(self._reading.display, "short")
        yield options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.attempt(partial(self._work, self._options[event.option_index][0]))


def described(meanings: dict[str, str]) -> list[tuple[str, Text]]:
    """Options in two columns: a name, and what it means."""
    width = max(map(len, meanings), default=0)
    return [
        (name, line((f"{name:<{width}}  ", "bold"), " ".join(meaning.split())))
        for name, meaning in meanings.items()
    ]
