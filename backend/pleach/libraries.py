"""Keeps two libraries apart from a user's own modules of the same names, such as a `git.py`.

Python looks beside a program before it looks among the libraries, and Pleach runs in that process.
"""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import ModuleType

_LANDMARKS = {"git": "cmd.py", "networkx": "convert_matrix.py"}
"""Each library, with a file by which its package is told from a user's."""
_set_aside: dict[str, dict[str, ModuleType]] = {}
"""The modules of each library whose name a user's module has."""
_lock = threading.RLock()


@contextmanager
def unshadowed(name: str) -> Iterator[None]:
    """Round an import of that library. Afterwards the name is the user's again."""
    with _lock:
        if not _is_shadowed(name):
            yield
            return
        users = _take(name)
        try:
            sys.modules.update(_set_aside.get(name, {}))
            specs = (PathFinder.find_spec(name, [folder]) for folder in sys.path)
            spec = next((each for each in specs if each and _is_the_library(each)), None)
            if name not in sys.modules and spec and spec.loader:
                sys.modules[name] = module_from_spec(spec)
                spec.loader.exec_module(sys.modules[name])
            yield
            _set_aside[name] = _take(name)
        finally:
            _take(name)
            sys.modules.update(users)


class _BesideHandlers:
    """An import hook. The folders of handlers are otherwise searched only after the libraries."""

    def __init__(self) -> None:
        self.folders: dict[str, None] = {}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in _LANDMARKS:
            return None
        spec = PathFinder.find_spec(name, [each for each in sys.path if each in self.folders])
        return spec if spec and spec.origin else None  # A mere folder of that name has none.


_beside_handlers = _BesideHandlers()


def prefer_own_modules(folders: Sequence[str]) -> None:
    """From now on, a module of such a name in those folders of `sys.path` is the one imported."""
    with _lock:
        _beside_handlers.folders |= dict.fromkeys(folders)
        for name in filter(_beside_handlers.find_spec, _LANDMARKS):
            if not _is_shadowed(name):
                _set_aside[name] = _take(name)
            if _beside_handlers not in sys.meta_path:
                sys.meta_path.insert(0, _beside_handlers)


def _is_shadowed(name: str) -> bool:
    spec = getattr(sys.modules[name], "__spec__", None) if name in sys.modules else find_spec(name)
    return spec is not None and not _is_the_library(spec)


def _is_the_library(spec: ModuleSpec) -> bool:
    folders = spec.submodule_search_locations or ()
    return any(Path(folder, _LANDMARKS.get(spec.name, "")).is_file() for folder in folders)


def _take(name: str) -> dict[str, ModuleType]:
    names = [each for each in list(sys.modules) if each.partition(".")[0] == name]
    return {each: sys.modules.pop(each) for each in names}
