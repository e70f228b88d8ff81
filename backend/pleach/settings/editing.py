"""Changes the user's `config.toml`, keeping its comments and layout."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock

from pleach.settings.folders import config_file
from pleach.settings.sources import Table, merged, read_table


def save_provider(name: str, provider: Table) -> None:
    """Sets the given keys, and removes those given as None. Others stay as the user wrote them."""
    with _editing("providers", name) as table:
        for key, value in provider.items():
            if value is None:
                table.pop(key, None)
            else:
                table[key] = value


def remember_grants(project: Path, grants: Table) -> None:
    with _editing("projects", str(project), "sandbox") as table:
        table.update(merged(table.unwrap(), grants))


@contextmanager
def _editing(*keys: str) -> Iterator[Any]:
    path = config_file()
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(path.with_suffix(".lock")):
        read_table(path)  # Refuses a broken file, in the usual words.
        document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
        table: Any = document
        for key in keys:
            table = table.setdefault(key, tomlkit.table(is_super_table=key != keys[-1]))
        yield table
        target = path.resolve()  # People link their settings from a repository of dotfiles.
        draft = target.with_suffix(".draft")
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")
        draft.replace(target)
