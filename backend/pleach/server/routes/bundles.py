"""A run as one file. It passes through a nameless file on the store's disk, not memory."""

import asyncio
import json
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from typing import IO

from fastapi import APIRouter, Request
from fastapi.responses import StreamingResponse

from pleach.integrations.bundles.archive import CHUNK
from pleach.integrations.bundles.restore import Restored, Terms, restore
from pleach.integrations.bundles.save import SUFFIX, Contents, save
from pleach.server.lookup import InProject, TheRun, path_in_project
from pleach.server.responses import StrictJson

router = APIRouter()

_ZIP = "application/zip"
_BYTES = {"content": {_ZIP: {"schema": {"type": "string", "format": "binary"}}}}


@router.get("/runs/{id}/bundle", response_class=StreamingResponse, responses={200: _BYTES})
def download_bundle(
    found: TheRun, conversations: bool = True, with_ignored: bool = False
) -> StreamingResponse:
    """The header `Pleach-Notes` is a JSON list of sentences that say what the file holds."""
    with ExitStack() as unless_sent:
        file = unless_sent.enter_context(tempfile.TemporaryFile(dir=found.handle.folder))
        notes = save(found.handle, found.id, file, Contents(conversations, with_ignored))
        unless_sent.pop_all()
    headers = {
        "Content-Disposition": f'attachment; filename="{found.id}{SUFFIX}"',
        "Content-Length": str(file.tell()),
        "Pleach-Notes": json.dumps(notes),
    }
    return StreamingResponse(_chunks(file), media_type=_ZIP, headers=headers)


@router.post(
    "/bundles",
    response_model=Restored,
    status_code=201,
    openapi_extra={"requestBody": {"required": True, **_BYTES}},
)
async def restore_bundle(
    request: Request,
    handle: InProject,
    trust: bool = False,
    force: bool = False,
    copy: bool = False,
    workflow: str | None = None,
) -> StrictJson:
    terms = Terms(trust, force, copy, path_in_project(handle, workflow) if workflow else None)
    with tempfile.TemporaryFile(dir=handle.store.folder) as file:
        async for chunk in request.stream():
            await asyncio.to_thread(file.write, chunk)
        return StrictJson(await asyncio.to_thread(restore, handle, file, terms), 201)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        while chunk := file.read(CHUNK):
            yield chunk
