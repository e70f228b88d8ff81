"""The list of commands. Each is imported and built on use, since building them all is slow."""

import inspect
from collections.abc import Callable, Iterator, Mapping
from importlib import import_module
from typing import Any

from typer import Typer
from typer.core import TyperGroup
from typer.main import get_command, get_group

from pleach.cli.flags import expanded

# The title of each section of the help, with its folder in `commands` and the commands there.
SECTIONS = {
    "Start": ("start", "serve tui do run demo"),
    "Direct a run": (
        "control",
        "approve reject replan pause resume steer retry revise configure cancel fork",
    ),
    "Take its result": ("results", "diff publish undo save bundle restore"),
    "Look into runs": ("history", "runs show events why recall query shell forward"),
    "Write workflows": ("authoring", "new template generate edit add connectors scaffold-api"),
    "Check workflows": ("validation", "validate graph schema eval eval-compare"),
    "Automate": ("automation", "enable disable triggers schedule export"),
    "Set up": ("setup", "providers agents secret mirror worker gc adopt doctor"),
}
_FOLDERS = {name: folder for folder, names in SECTIONS.values() for name in names.split()}
NAMES = list(_FOLDERS)


class Menu(TyperGroup):
    """A Typer group that imports a command's module only when that command is needed."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**{**settings, "commands": _Commands()})

    def list_commands(self, ctx: object) -> list[str]:
        return NAMES

    def format_commands(self, ctx: object, formatter: Any) -> None:
        width = max(map(len, NAMES))
        for title, (_, names) in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), _summary(name)) for name in names.split()])


class _Commands(Mapping[str, object]):
    def __getitem__(self, name: str) -> object:
        if name not in NAMES:
            raise KeyError(name)
        defined = _definition(name)
        holder = Typer(add_completion=False, rich_markup_mode=None)
        if isinstance(defined, Typer):
            holder.add_typer(defined, name=name)
            return get_group(holder).commands[name]
        holder.command(name)(expanded(defined))
        return get_command(holder)

    def __iter__(self) -> Iterator[str]:
        return iter(NAMES)

    def __len__(self) -> int:
        return len(NAMES)


def _definition(name: str) -> Typer | Callable[..., None]:
    """A command's file has a function of its own name, or an `app` of subcommands."""
    folder, name = _FOLDERS[name], name.replace("-", "_")
    defined = vars(import_module(f"pleach.cli.commands.{folder}.{name}"))
    found: Typer | Callable[..., None] = defined.get("app") or defined[name]
    return found


def _summary(name: str) -> str:
    defined = _definition(name)
    text = defined.info.help if isinstance(defined, Typer) else inspect.getdoc(defined)
    return " ".join(str(text).partition("\n\n")[0].split()).partition(". ")[0].rstrip(".") + "."
