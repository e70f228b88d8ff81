"""The route at which webhooks are delivered."""

import asyncio
from concurrent.futures import Future

from fastapi import APIRouter, Request, Response

from pleach.extras.automation.triggers import in_flight
from pleach.extras.automation.triggers.webhooks import Admitted, Call, Receipt, admit, deliver

router = APIRouter()

_PATIENCE_SECONDS = 8
"""GitHub gives up after ten, and the first snapshot of a large project can take longer."""


@router.post("/hooks/{path:path}", status_code=202)
async def call_webhook(path: str, request: Request, response: Response) -> Receipt:
    call = Call(path.strip("/"), request.headers, await request.body(), request.state.has_token)
    admitted = await asyncio.to_thread(admit, call)
    try:
        receipt = await asyncio.wait_for(asyncio.wrap_future(_begin(admitted)), _PATIENCE_SECONDS)
    except (TimeoutError, asyncio.CancelledError):  # A server that is stopping waits for it too.
        return Receipt("starting")
    response.status_code = 202 if receipt.outcome == "started" else 200
    return receipt


def _begin(admitted: Admitted) -> Future[Receipt]:
    """Delivers on a thread of its own, so that a queue of deliveries cannot starve the page."""
    outcome: Future[Receipt] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(deliver(admitted))
        except Exception as error:
            outcome.set_exception(error)

    in_flight.begin(work)
    return outcome
