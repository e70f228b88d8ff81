"""An app's own settings. What a person has chosen is kept, and each run logs what it was given."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic

from pydantic import ValidationError

from pleach.app.forms import Form, M, plain
from pleach.errors import InputError
from pleach.library.context import Context
from pleach.projects.handle import ProjectHandle
from pleach.store.blobs import write_whole
from pleach.store.cache import digest


class Settings(Generic[M]):
    """Keeps the values that a person has chosen for an app's settings model."""

    def __init__(self, kind: type[M], app: str) -> None:
        self.form = Form.with_defaults(kind, "settings")
        self._name = f"app-{digest([app, self.form.name])[:16]}.json"

    def current(self, handle: ProjectHandle, changes: Mapping[str, Any] | None = None) -> M:
        return self.form.filled(self._chosen(handle) | dict(changes or {}))

    def change(self, handle: ProjectHandle, changes: Mapping[str, Any]) -> None:
        """Only what differs from a default is kept, so that the rest follows the code."""
        with handle.store.lock("settings"):
            values, defaults = plain(self.current(handle, changes)), plain(self.form.typed({}))
            chosen = {name: value for name, value in values.items() if value != defaults.get(name)}
            write_whole(self._file(handle), json.dumps(chosen, indent=2).encode())

    def of(self, context: Context) -> M:
        return self.form.typed(context._on_the_loop(lambda: context._step.run.request.app))

    def _chosen(self, handle: ProjectHandle) -> dict[str, Any]:
        """The stored values that the class still takes. Any other would keep the form shut."""
        try:
            kept = dict(json.loads(self._file(handle).read_bytes()))
        except FileNotFoundError:
            return {}
        except (TypeError, ValueError):
            cause = f"{self._file(handle)} is damaged"
            hint = "delete it, and the settings go back to their defaults"
            raise InputError(cause, hint) from None
        kept = {name: kept[name] for name in self.form.kind.model_fields if name in kept}
        while True:
            try:
                self.form.typed(kept)
                return kept
            except ValidationError as invalid:
                wrong = {each["loc"][0] for each in invalid.errors() if each["loc"]} & kept.keys()
                kept = {name: kept[name] for name in kept if wrong and name not in wrong}

    def _file(self, handle: ProjectHandle) -> Path:
        return handle.folder / self._name
