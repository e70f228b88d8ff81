"""Shortens a conversation that no longer fits, losing as little as will do."""

from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

from pydantic_ai import messages as m

from pleach.models.model import CHARACTERS_PER_TOKEN, ContextOverflow, estimate, text_of

Messages = list[m.ModelMessage]

_PRUNED_CHARACTERS = 200
_DROPPED = "Earlier turns were dropped for space. `git status` and `git diff` show the work so far."


async def compact(
    messages: Messages, target: int, summarise: Callable[[str], Awaitable[str]]
) -> Messages:
    """Prunes old tool output; then summarises; then cuts what is long. `target` is in tokens."""
    first, middle, last_turn = messages[:1], messages[1:-2], messages[1:][-2:]
    middle = [_clipped(message, _PRUNED_CHARACTERS, m.ToolReturnPart) for message in middle]
    if middle and estimate([*first, *middle, *last_turn]) > target:
        middle = await _summarised(middle, target, summarise)
    messages = [*first, *middle, *last_turn]

    # Tool output goes before the brief does, since it can be fetched again.
    for kind in (m.ToolReturnPart, m.TextPart, m.UserPromptPart):
        most = target * CHARACTERS_PER_TOKEN
        while estimate(messages) > target and most > 8 * _PRUNED_CHARACTERS:
            most //= 2
            messages = [_clipped(message, most, kind) for message in messages]
    return messages


def clip(text: str, most: int) -> str:
    """Keeps the start and the end, where a brief has its task and an output its verdict."""
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}\n[cut for space]\n{text[-(most // 2) :]}"


async def _summarised(
    middle: Messages, target: int, summarise: Callable[[str], Awaitable[str]]
) -> Messages:
    parts = [part for message in middle for part in message.parts]
    record = "\n\n".join(f"[{part.part_kind}] {text_of(part)}" for part in parts)
    try:
        summary = await summarise(clip(record, target * CHARACTERS_PER_TOKEN))
    except ContextOverflow:
        summary = ""
    note = f"A summary of your work so far:\n{summary}" if summary.strip() else _DROPPED
    # The latest instruction, such as a reviewer's feedback, must survive word for word.
    instructions = [part for part in parts if isinstance(part, m.UserPromptPart)]
    kept: Sequence[m.ModelRequestPart] = instructions[-1:] or [m.UserPromptPart("Go on.")]
    return [m.ModelResponse([m.TextPart(note)]), m.ModelRequest(kept)]


def _clipped(
    message: m.ModelMessage, most: int, kind: type[m.ToolReturnPart | m.TextPart | m.UserPromptPart]
) -> m.ModelMessage:
    parts: list[Any] = list(message.parts)
    for index, part in enumerate(parts):
        if type(part) is kind and len(text_of(part)) > most:
            parts[index] = replace(parts[index], content=clip(text_of(part), most))
    shorter = copy(message)
    shorter.parts = parts
    return shorter
