"""Posts a text of any length to a chat, in as many messages as it takes."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from weakref import WeakKeyDictionary

from pleach.errors import PleachError
from pleach.nodes.connectors.call import Call, Output
from pleach.steps.context import StepContext

MOST_PARTS = 10
PARTLY_DONE = "partly done"
"""The kind of a failure after which only this process knows where to go on from."""
_LONGEST_PAUSE = 30

_delivered: WeakKeyDictionary[StepContext, list[Output]] = WeakKeyDictionary()
"""So that a retry goes on from the part that failed."""

Send = Callable[[str], Awaitable[Output]]


async def deliver(call: Call, atoms: list[str], most: int, send: Send) -> Output:
    """The first message's output, and the number of `parts`."""
    parts = [part for part in split(atoms, most) if part.strip()]
    if len(parts) > MOST_PARTS:
        cause = f"its `text` would take {len(parts):,} messages, and the limit is {MOST_PARTS}"
        raise PleachError(cause, "shorten it, or send a link to it")
    done = _delivered.setdefault(call.context, [])
    for part in parts[len(done) :]:
        try:
            done.append(await (_paced(send, part) if done else send(part)))
        except PleachError as error:
            if done:
                error.cause += f", after {len(done)} of {len(parts)} messages had been posted"
                error.kinds = {*error.kinds, PARTLY_DONE}
                error.in_doubt = True  # A later part's refusal does not take back the earlier ones.
            raise
        finally:
            if done:
                call.context.acted()
    return done[0] | {"parts": len(parts)}


async def _paced(send: Send, part: str) -> Output:
    """Sends a part, and waits out one rate limit. Splitting caused it, so no `retry` is needed."""
    try:
        return await send(part)
    except PleachError as error:
        if "429" not in error.kinds or (error.retry_after or 0) > _LONGEST_PAUSE:
            raise
        await asyncio.sleep(1 if error.retry_after is None else error.retry_after)
    return await send(part)


def split(atoms: list[str], most: int) -> Iterator[str]:
    """Splits at a nearby line's end, or else a word's. It counts UTF-16 units, to be safe."""
    start = 0
    while start < len(atoms):
        end, size = start + 1, _size(atoms[start])
        while end < len(atoms) and (size := size + _size(atoms[end])) <= most:
            end += 1
        if end < len(atoms):
            near = range(end, (start + end) // 2, -1)
            end = next((at for gap in "\n " for at in near if atoms[at - 1] == gap), end)
        yield "".join(atoms[start:end])
        start = end


def _size(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2
