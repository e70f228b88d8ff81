"""What a connector declares, and the values that fit it. The compiler and a step judge alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from pleach.graph.references import as_text

Kind = Literal["text", "int", "bool", "texts", "list", "mapping", "any"]
"""`texts` is a list of them, or one text with commas."""

TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WANTED = {"int": "a whole number", "bool": "true or false", "list": "a list"}


@dataclass(frozen=True)
class Argument:
    """One argument that a connector takes, with its kind and the rules for its value."""

    name: str
    meaning: str
    kind: Kind = "text"
    required: bool = False
    default: str | int | bool | None = None
    choices: tuple[str, ...] = ()
    credential: bool = False
    """It names a secret or a variable, and is never written out."""
    fixed: bool = False
    """The run's data has no say in it."""
    only_with: str | None = None
    """Its default holds only when that other argument is given."""

    def conform(self, value: Any) -> Any:
        """`value` as its kind. The error says what is wanted, and never quotes the value."""
        spelled = as_text(value) if isinstance(value, dict | list | bool | None) else str(value)
        match self.kind, value:
            case "text", _ if self.choices and spelled not in self.choices:
                raise ValueError(f"one of {', '.join(self.choices)}")
            case "text", _:
                return spelled
            case "int", _ if spelled.strip().isdecimal() and len(spelled) < 20:
                return int(spelled)
            case "bool", _ if spelled.strip().lower() in TRUTHS:
                return TRUTHS[spelled.strip().lower()]
            case "texts", str() | int() | list():
                items = value if isinstance(value, list) else spelled.split(",")
                return [text for item in items if (text := as_text(item).strip())]
            case ("list", list()) | ("mapping", dict()) | ("any", _):
                return value
        raise ValueError(_WANTED.get(self.kind, "a list" if self.kind == "texts" else "a mapping"))


@dataclass(frozen=True)
class Connector:
    """The declaration of a service that a node can reach: its arguments and its output."""

    name: str
    description: str
    arguments: tuple[Argument, ...]
    gives: tuple[str, ...]
    target: str
    """The argument that says best where a message goes."""
    address: str = "base_url"
    """The argument that says which server is reached."""
    extra: str | None = None
    """The extra of Pleach that it needs."""

    @cached_property
    def argument(self) -> dict[str, Argument]:
        return {argument.name: argument for argument in self.arguments}

    def with_defaults(self, given: Mapping[str, Any]) -> dict[str, Any]:
        own = {name: value for name, value in given.items() if value is not None}
        return {
            each.name: each.default
            for each in self.arguments
            if each.default is not None and (each.only_with is None or each.only_with in own)
        } | own


def is_blank(value: object) -> bool:
    return not value.strip() if isinstance(value, str) else value is None or value == []
