"""The store of frozen layers. Each knows the stack that it tops."""

import json
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from pleach.store.blobs import write_whole
from pleach.workspace.stack import LayerWriter, Stack
from pleach_sandbox.folders import remove_tree

MAX_DEPTH = 48
"""Lookups slow down with depth, and the kernel refuses a little over 200."""


@dataclass(frozen=True)
class Layer:
    stack: list[str]
    """Bottom first."""
    history: list[str]
    """The layers of this one's ancestry, through joins too, that changed ignored files."""
    ignored: list[str]
    """The ignored paths that this one changed."""


class Layers:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def files(self, id: str) -> Path:
        return self._folder / id / "files"

    def get(self, id: str) -> Layer:
        return Layer(**json.loads((self._folder / id / "layer.json").read_bytes()))

    def stack(self, id: str | None) -> Stack:
        return Stack([self.files(layer) for layer in self.get(id).stack] if id else [])

    def begin(self, below: Stack, id: str | None = None) -> tuple[str, LayerWriter]:
        id = id or secrets.token_hex(6)
        self.discard(id)
        self.files(id).mkdir(parents=True)
        return id, LayerWriter(self.files(id), below)

    def seal(
        self, id: str, below: str | None, *, ignored: Iterable[str] = (), also: str | None = None
    ) -> None:
        """Makes a layer usable. `also` is the other side, when the layer is a join's."""
        stack = [*self.get(below).stack, id] if below else [id]
        if len(stack) > MAX_DEPTH:
            stack = [stack[0], self._flatten(stack)]
        changed = sorted(ignored)
        inherited = (layer for side in (below, also) if side for layer in self.get(side).history)
        history = [*dict.fromkeys(inherited), *([id] if changed else [])]
        record = json.dumps(asdict(Layer(stack, history, changed)))
        write_whole(self._folder / id / "layer.json", record.encode())

    def discard(self, id: str) -> None:
        remove_tree(self._folder / id)

    def ignored_changes(self, id: str, unless_in: str | None = None) -> Iterator[str]:
        """The ignored paths that steps changed on the way to a layer."""
        known = set(self.get(unless_in).history if unless_in else ())
        for layer in self.get(id).history:
            if layer not in known:
                yield from self.get(layer).ignored

    def _flatten(self, stack: list[str]) -> str:
        """One layer that does what all but the bottom one do."""
        whole = Stack([self.files(layer) for layer in stack])
        bottom = Stack(whole.layers[:1])
        id, writer = self.begin(bottom)
        for path, found in whole.differences(bottom):
            if found:
                writer.share(path, found)
            else:
                writer.remove(path)
        return id
