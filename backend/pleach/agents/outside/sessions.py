"""Moves an agent's own record of a conversation between its home and the run's transcripts."""

from contextlib import suppress
from pathlib import Path

import msgspec

from pleach.settings.redactor import Redactor
from pleach.store.blobs import write_whole
from pleach.workspace.files.step_folder import StepFolder
from pleach_sandbox.folders import remove_tree

BOOKMARK = "bookmark.json"
_FILES = "home"
_MOST_BYTES = 500_000_000


class Bookmark(msgspec.Struct, frozen=True):
    """How much of a node's conversation an agent's session holds. It names no run and no step."""

    agent: str
    session: str
    began: str
    """The time of the conversation's first message, which tells it from one that started over."""
    parts: int
    paths: tuple[str, ...]
    cost_usd: float = 0.0
    """The last total, of an agent that reports only totals."""


def bookmark_in(folder: Path) -> Bookmark | None:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(StepFolder(folder).read(BOOKMARK, 100_000) or b"", type=Bookmark)
    return None


def mark(folder: Path, bookmark: Bookmark) -> None:
    write_whole(folder / BOOKMARK, msgspec.json.encode(bookmark))


def unpack(kept: Path, home: StepFolder, paths: tuple[str, ...]) -> None:
    files = StepFolder(kept / _FILES)
    for name in files.names(paths):
        if (content := files.read(name, _MOST_BYTES)) is not None:
            home.write(name, content)


def keep(home: StepFolder, bookmark: Bookmark, kept: Path, redact: Redactor) -> None:
    """Replaces `kept`. A record that cannot be masked is dropped, and a recap takes its place."""
    draft = home.root.with_name("draft")
    remove_tree(draft)
    mark(draft, bookmark)
    files, room, whole = StepFolder(draft / _FILES), _MOST_BYTES, True
    for name in home.names(bookmark.paths):
        if (content := home.read(name, room)) is None:
            continue
        room -= len(content)
        if name.endswith((".json", ".jsonl")) or b"\0" not in content:
            text = redact(content.decode(errors="surrogateescape"))
            content = text.encode(errors="surrogateescape")
        elif redact.has_traces_in(content):
            whole = False
            break
        files.write(name, content)
    remove_tree(kept)
    if whole:
        draft.rename(kept)
