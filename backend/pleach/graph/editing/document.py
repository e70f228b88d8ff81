"""A workflow file, with the changes that are about to be made to it."""

import copy
import difflib
import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from ruamel.yaml.error import YAMLError

from pleach.decoding import BOM, encoding_of
from pleach.errors import InputError
from pleach.graph.compiler.compile import CompiledGraph, compile_graph
from pleach.graph.compiler.loader import load, unix_lines
from pleach.graph.diagnostics import InvalidGraph
from pleach.graph.editing.splice import spliced
from pleach.graph.editing.value_text import as_block, as_json


class Document:
    """A workflow file that is open for editing.

    Change `data`, then look at `diff` or `compiled`, and `save`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        held = load(path).data or {}
        if not isinstance(held, dict):
            raise InputError(f"{path} is no workflow", "it must be a mapping, with `nodes`")
        self.data: dict[str, Any] = copy.deepcopy(held)
        self._held = held
        self._raw = path.read_bytes()
        self._encoding = encoding_of(self._raw)
        self._saved = self._raw.decode(self._encoding)
        self._text = unix_lines(self._saved.removeprefix(BOM))
        self._kept = self._text

    def add(self, key: str, item: Any) -> None:
        """Appends to a top-level list, such as `nodes` or `edges`."""
        items = self.data.get(key) or []
        if not isinstance(items, list):
            raise InputError(f"`{key}` in {self.path} is not a list", "mend the file first")
        self.data[key] = [*items, item]

    def drop_line(self, comment: str) -> None:
        self._kept = self._kept.replace(f"{comment}\n", "")

    @property
    def text(self) -> str:
        if not self._held:
            return self._kept.removesuffix("{}") + written(self.data, self.path)
        with suppress(LookupError, ValueError, YAMLError, InvalidGraph):
            text = spliced(self._kept, self._held, self.data, _is_json(self.path))
            if load(self.path, text).data == json.loads(as_json(self.data)):
                return text
        cause = f"that change cannot be made to {self.path} without disturbing the rest of it"
        raise InputError(cause, "make it in an editor; an anchor or an alias may be in the way")

    def compiled(self) -> CompiledGraph:
        return compile_graph(load(self.path, self.text))

    def diff(self) -> str:
        old, new, name = self._text.splitlines(), self.text.splitlines(), str(self.path)
        return "\n".join(difflib.unified_diff(old, new, name, name, lineterm=""))

    def save(self) -> None:
        text, target = self.text, self.path.resolve()
        if "\r\n" in self._saved:
            text = text.replace("\n", "\r\n")
        try:
            data = (BOM * self._saved.startswith(BOM) + text).encode(self._encoding)
        except UnicodeEncodeError as error:
            cause = f"{self.path} is in {self._encoding}, which lacks `{error.object[error.start]}`"
            raise InputError(cause, "save the file as UTF-8 first") from None
        if target.read_bytes() != self._raw:
            raise InputError(f"{self.path} has changed meanwhile, so it is left alone", "try again")
        draft = target.with_name(f".{target.name}.{os.getpid()}.draft")
        try:
            draft.write_bytes(data)
            shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def written(data: dict[str, Any], path: Path) -> str:
    """The text of a new file."""
    return (as_json(data, "  ") if _is_json(path) else as_block(data)) + "\n"


def create(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{path} already exists", "choose another name") from None


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"
