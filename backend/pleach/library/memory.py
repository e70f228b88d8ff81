"""What a project's earlier runs have to say about a goal."""

import asyncio
import os
from collections.abc import Mapping
from typing import Any

from pleach.integrations.memory import search
from pleach.integrations.memory.run_summaries import Memory
from pleach.library.choices import handle_for, require_name
from pleach.library.in_process import blocking
from pleach.store.request import Request


def recall(
    text: str,
    *,
    limit: int = 5,
    user: str | None = None,
    project: str | os.PathLike[str] = ".",
    settings: Mapping[str, Any] | None = None,
) -> list[Memory]:
    """That user's earlier runs whose goals are like the text, the most alike first."""
    if limit < 1:
        raise ValueError(f"`limit` is {limit}, and must be at least 1")
    request = Request(user=require_name("user", user), settings=dict(settings or {}))
    handle = handle_for(project).with_runs()
    # In a thread, since a provider's model needs a loop of its own.
    return blocking(asyncio.to_thread(search.recall, handle, text, limit, request))
