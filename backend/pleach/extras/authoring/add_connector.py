"""Adds a connector to a workflow file, and says which of its secrets are still to be set."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pleach.errors import InputError, suggest
from pleach.extras.authoring.add_node import Added, append
from pleach.graph.schema.connector_arguments import Argument, Connector
from pleach.graph.schema.connectors import CONNECTORS
from pleach.settings.sources import environment


def connector_named(name: str) -> Connector:
    if name not in CONNECTORS:
        raise InputError(f"there is no connector `{name}`", suggest(name, CONNECTORS))
    return CONNECTORS[name]


def pairs(words: Iterable[str]) -> dict[str, str]:
    """From `key=value`. A word that is not one may be a secret, so the error does not quote it."""
    found: dict[str, str] = {}
    for position, word in enumerate(words, 1):
        key, equals, value = word.partition("=")
        if not key or not equals:
            hint = "put a value with spaces in quotes, as in 'text=Hello there'"
            raise InputError(f"argument {position} is not of the form key=value", hint)
        if key in found:
            raise InputError(f"`{key}` is given twice", "keep one of them")
        found[key] = value
    return found


def add_connector(
    path: Path,
    name: str,
    given: Mapping[str, str],
    id: str | None = None,
    after: Sequence[str] = (),
) -> Added:
    """`given` is as a person types it. `body.text` sets one key of the mapping `body`."""
    connector = connector_named(name)
    args: dict[str, Any] = {}
    for key, text in given.items():
        outer, dot, inner = key.partition(".")
        if key in args:  # A key of it came first.
            raise InputError(f"`{key}` is given twice", f"keep `{key}` or its keys")
        if not dot:
            args[key] = _typed(connector.argument.get(key), text)
        elif isinstance(args.setdefault(outer, {}), dict):
            args[outer][inner] = text
        else:
            raise InputError(f"`{outer}` is given twice", f"keep `{outer}` or `{key}`")
    return append(path, {"type": "connector", "connector": name, "args": args}, name, id, after)


def missing_secrets(added: Added, env_file: str | None = None) -> list[str]:
    env = environment(env_file)
    return [name for name in added.secrets if not env.get(name)]


def meaning_of(secret: str) -> str:
    """What to paste for one of the default secrets, or nothing for another."""
    every = (argument for connector in CONNECTORS.values() for argument in connector.arguments)
    return next((each.meaning for each in every if each.default == f"secret://{secret}"), "")


def _typed(argument: Argument | None, text: str) -> Any:
    """What does not fit stays text, for the compiler to judge: it may be a reference."""
    with suppress(ValueError, RecursionError):
        if argument and argument.kind in ("int", "bool"):
            return argument.conform(text)
        if argument and argument.kind != "text" and text.lstrip().startswith(("[", "{")):
            return json.loads(text, parse_constant=str)
    return text
