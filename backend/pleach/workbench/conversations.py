"""A node's conversation, for a person to read."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from pleach.store.log import Run


@dataclass(frozen=True)
class Turn:
    speaker: str
    text: str


def conversation(run: Run, node: str) -> Iterator[Turn]:
    """Read as plain JSON, because importing the model library would take seconds."""
    for entry in run.transcript(node).read():
        if entry["whole"]:
            yield Turn("pleach", "The conversation was shortened to fit the model's context.")
            continue
        for part in (part for message in entry["messages"] for part in message["parts"]):
            match part:
                case {"part_kind": "user-prompt", "content": str(text)}:
                    yield Turn("pleach", text)
                case {"part_kind": "user-prompt", "content": list(pieces)}:
                    yield Turn("pleach", "".join(p for p in pieces if isinstance(p, str)))
                case {"part_kind": "text", "content": str(text)}:
                    yield Turn("agent", text)
                case {"part_kind": "tool-call", "tool_name": str(name), "args": given}:
                    yield Turn(name, given if isinstance(given, str) else json.dumps(given))
                case {"part_kind": "tool-return", "content": str(text)}:
                    yield Turn("result", text)
