"""Lists the secrets that the open file needs, and sets them. No value is ever shown."""

from typing import TYPE_CHECKING

from pleach.extras.authoring.add_connector import meaning_of
from pleach.graph.reach import reach_of, secrets_of
from pleach.settings.secrets import set_secret, where_kept
from pleach.settings.sources import environment
from pleach.text.formats import MARKS
from pleach.text.styled import line
from pleach.tui import threads
from pleach.tui.dialogs import Choice, Field, Form, Values

if TYPE_CHECKING:
    from pleach.tui.app import PleachApp


async def secrets(app: "PleachApp") -> None:
    assert app.local is not None
    path, graph, _ = app.opened()
    names = list(dict.fromkeys([*secrets_of(graph), *reach_of(graph).variables]))
    if not names:
        app.note(f"{path.name} needs no secret. It would name one as secret://NAME.")
        return
    width = max(map(len, names))
    while True:
        env = await threads.reading(environment, app.local.options.env_file)
        options = []
        for name in names:
            status, word = ("finished", "set") if env.get(name) else ("failed", "not set")
            options.append((name, line(MARKS[status], (f" {name:<{width}}  ", "bold"), word)))
        if (chosen := await app.ask(Choice("Secrets", options, str))) is None:
            return
        await ask_for(app, chosen)


async def ask_for(app: "PleachApp", name: str) -> None:
    def keep(values: Values) -> None:
        set_secret(name, values["value"], in_keyring=where_kept().get(name) == "keyring")

    field = Field("value", meaning_of(name), placeholder="it is not shown", hidden=True)
    await app.ask(Form(f"Set the secret {name}", [field], keep))
