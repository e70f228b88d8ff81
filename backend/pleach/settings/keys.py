"""Keys that the user has given to Pleach itself, by the name of their variable."""

import json
import os
from pathlib import Path

from filelock import FileLock

from pleach.errors import InputError
from pleach.settings.folders import home


def stored_keys() -> dict[str, str]:
    try:
        return dict(json.loads(_file().read_bytes()))
    except FileNotFoundError:
        return {}
    except (TypeError, ValueError):
        raise InputError(f"{_file()} is damaged", "delete it, and add the keys again") from None


def store_key(name: str, value: str | None) -> None:
    """None removes it."""
    home().mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(_file().with_suffix(".lock")):
        keys = {key: kept for key, kept in (stored_keys() | {name: value}).items() if kept}
        draft = _file().with_suffix(".draft")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as file:
            json.dump(keys, file)
        draft.replace(_file())


def _file() -> Path:
    return home() / "secrets.json"
