"""A node's conversation, for a person to read."""

import json
from collections.abc import Iterator
from typing import Any

from pleach.store.log import Run
from pleach.workbench.reports import Turn


def conversation(run: Run, node: str) -> Iterator[Turn]:
    """Read as plain JSON, because importing the model library would take seconds."""
    for entry in run.transcript(node).read():
        step = entry["step"]
        if "printed" in entry:
            yield Turn(step, "printed", entry["printed"])
        elif entry["whole"] and entry["messages"]:
            yield Turn(step, "note", "The conversation was shortened to fit the model's context.")
        elif entry["whole"]:
            yield Turn(step, "note", "Its earlier work went stale, so it starts over.")
        else:
            for message in entry["messages"]:
                yield from _turns(step, message["parts"], from_person="heard" in entry)


def _turns(step: str, parts: list[Any], from_person: bool) -> Iterator[Turn]:
    for part in parts:
        call = part.get("tool_name"), part.get("tool_call_id")
        match part:
            case {"part_kind": "user-prompt", "content": str(text)}:
                yield Turn(step, "person" if from_person else "brief", text)
            case {"part_kind": "user-prompt", "content": list(pieces)}:
                yield Turn(step, "brief", "".join(p for p in pieces if isinstance(p, str)))
            case {"part_kind": "text", "content": str(text)}:
                yield Turn(step, "agent", text)
            case {"part_kind": "thinking", "content": str(text)} if text:
                yield Turn(step, "thinking", text)
            case {"part_kind": "tool-call", "args": given}:
                yield Turn(
                    step, "call", given if isinstance(given, str) else json.dumps(given), *call
                )
            case {"part_kind": "tool-return", "content": str(text)}:
                yield Turn(step, "result", text, *call)
