"""Masks the project's secrets in what an outside agent sends to its model.

The agent's own tools read the real files, so this is the last place where that can be done.
"""

import asyncio
import gzip
import json
import zlib
from io import BytesIO
from typing import Any

import zstandard

from pleach.agents.masked_files import settle_secrets
from pleach.settings.masks import Masks
from pleach.settings.redactor import Redactor
from pleach.workspace.backends.interface import Workspace


class RequestMasking:
    """Keeps secrets from the model and masks out of their files, for one turn of an agent."""

    def __init__(self, workspace: Workspace, redact: Redactor) -> None:
        self._workspace, self._redact = workspace, redact
        self._restoring = asyncio.Lock()

    async def body_for(self, body: bytes, content_encoding: str, most: int) -> bytes | None:
        """As `masked_body`. The agent's tools have ended, so first it mends what they wrote."""
        async with self._restoring:
            await settle_secrets(self._workspace, self._redact)
        if not (masks := self._redact.project):
            return None
        return await asyncio.to_thread(masked_body, body, content_encoding, masks, most)


def masked_body(body: bytes, content_encoding: str, masks: Masks, most: int) -> bytes | None:
    """The body with masks and not compressed, or None if it holds no secret.

    Raises `ValueError` if it cannot be read, or unpacks to more than `most` bytes.
    """
    plain = _unpacked(body, content_encoding, most)
    try:
        asked = json.loads(plain)
        masked = _masked(asked, masks)
    except (ValueError, RecursionError):
        return hidden if (hidden := masks.hide_file(plain)) != plain else None
    if isinstance(asked, dict) and "model" in asked:  # A deployment's name may be in `.env` too.
        masked["model"] = asked["model"]
    return json.dumps(masked).encode() if masked != asked else None


def _masked(value: Any, masks: Masks) -> Any:
    match value:
        case str():
            return masks.hide(value)
        case list():
            return [_masked(item, masks) for item in value]
        case dict():
            return {key: _masked(item, masks) for key, item in value.items()}
    return value


def _unpacked(body: bytes, content_encoding: str, most: int) -> bytes:
    """Codex and Pi use Zstandard with a ChatGPT plan."""
    try:
        match content_encoding.lower():
            case "" | "identity":
                return body
            case "zstd":
                reader = zstandard.ZstdDecompressor().stream_reader(body, read_across_frames=True)
                plain = reader.read(most + 1)
            case "gzip":
                plain = gzip.GzipFile(fileobj=BytesIO(body)).read(most + 1)
            case other:
                raise ValueError(f"it is compressed with {other}")
    except (zstandard.ZstdError, zlib.error, OSError, EOFError) as error:
        raise ValueError(f"it cannot be unpacked: {error}") from None
    if len(plain) > most:
        raise ValueError(f"it unpacks to more than {most:,} bytes")
    return plain
