"""Where an owner lets workers in, each for the one step whose ticket Temporal has handed it."""

import asyncio
import secrets
import socket
from asyncio import FIRST_COMPLETED
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from http import HTTPStatus
from typing import Any
from urllib.parse import urlsplit

from pleach.integrations.workers import temporal  # First, since it explains a missing package.

# isort: split
from temporalio.client import ActivityFailureError, ActivityHandle, Client
from temporalio.common import RetryPolicy
from temporalio.service import RPCError
from websockets.asyncio.server import ServerConnection, serve
from websockets.http11 import Request, Response

from pleach.errors import InputError
from pleach.integrations.workers.protocol import LINK, Lost
from pleach.integrations.workers.tickets import Ticket, Token, new_identity

OWNER_ADDRESS = "PLEACH_OWNER_ADDRESS"
_USUAL_WAIT_SECONDS = 1
_RECOUNT_SECONDS = 30
_GOODBYE = timedelta(seconds=2)
_LARGEST_CALL = 250_000_000

Arrival = asyncio.Future[ServerConnection]


@dataclass(frozen=True)
class Listener:
    """The owner's TLS server, which admits the worker that holds a step's ticket."""

    client: Client
    token: Token
    address: str
    certificate: str
    expected: dict[str, Arrival]
    """By the claim that a worker must show. Each admits one, once, so a step never has two."""

    async def request_worker(self, seconds: float, if_none: Callable[[], None]) -> ServerConnection:
        """Offers a step that may take so many seconds, and waits for a worker to call."""
        ticket = Ticket(secrets.token_hex(16), self.address, self.certificate)
        claim, activity = self.token.claim(ticket), None
        arrival = self.expected[claim] = Arrival()
        try:
            activity = await self._offer(ticket, seconds)
            await asyncio.wait([arrival], timeout=_USUAL_WAIT_SECONDS)
            if not arrival.done():
                await self._until_taken(activity, arrival, if_none)
            return arrival.result()
        except BaseException as error:
            self.expected.pop(claim, None)
            if arrival.done():
                arrival.result().transport.abort()
            elif activity:
                with suppress(RPCError):
                    await activity.terminate(rpc_timeout=_GOODBYE)
            if isinstance(error, RPCError):
                server = self.client.service_client.config.target_host
                raise temporal.unusable(server, error) from None
            raise

    async def _until_taken(
        self, activity: ActivityHandle[None], arrival: Arrival, if_none: Callable[[], None]
    ) -> None:
        ending = asyncio.create_task(activity.result())
        either: list[asyncio.Future[Any]] = [arrival, ending]
        try:
            # Again and again, since Temporal lists a worker for minutes after it has stopped.
            while not (arrival.done() or ending.done()):
                if not await temporal.workers_on(self.client, self.token.queue):
                    if_none()
                await asyncio.wait(either, timeout=_RECOUNT_SECONDS, return_when=FIRST_COMPLETED)
            if not arrival.done():
                await ending
                raise Lost("a worker took it, and never called")
        except ActivityFailureError as failure:
            raise Lost(f"a worker took it, and never called ({failure.cause})") from None
        finally:
            ending.cancel()
            await asyncio.gather(ending, return_exceptions=True)

    async def _offer(self, ticket: Ticket, seconds: float) -> ActivityHandle[None]:
        return await self.client.start_activity(
            temporal.ACTIVITY,
            self.token.sign(ticket),
            id=f"pleach-{ticket.id}",
            task_queue=self.token.queue,
            schedule_to_close_timeout=timedelta(seconds=seconds + temporal.SILENCE_SECONDS),
            heartbeat_timeout=timedelta(seconds=temporal.SILENCE_SECONDS),
            retry_policy=RetryPolicy(maximum_attempts=1),  # Pleach alone decides what runs.
        )


@asynccontextmanager
async def opened(env: Mapping[str, str]) -> AsyncIterator[Listener]:
    token, expected = Token(env), dict[str, Arrival]()
    client = await temporal.connect(env, token.queue, quiet=True)
    tls, certificate = new_identity()

    def screen(link: ServerConnection, request: Request) -> Response | None:
        known = request.path.removeprefix("/") in expected
        return None if known else link.respond(HTTPStatus.FORBIDDEN, "")

    async def admit(link: ServerConnection) -> None:
        if link.request and (arrival := expected.pop(link.request.path.removeprefix("/"), None)):
            arrival.set_result(link)
            await link.wait_closed()

    try:
        host, port = _where_to_listen(env)
        server = await serve(
            admit, host, port, ssl=tls, process_request=screen, max_size=_LARGEST_CALL, **LINK
        )
    except (OSError, ValueError) as error:
        hint = f"set {OWNER_ADDRESS} to the HOST or HOST:PORT at which they reach this machine"
        raise InputError(f"cannot listen for workers: {error}", hint) from None
    async with server:
        port = next(iter(server.sockets)).getsockname()[1]
        address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        yield Listener(client, token, address, certificate, expected)


def count_workers(env: Mapping[str, str]) -> int:
    """Tries all that a run needs in order to offer its steps."""

    async def trial() -> int:
        async with opened(env) as listener:
            return await temporal.workers_on(listener.client, listener.token.queue)

    return asyncio.run(trial())


def _where_to_listen(env: Mapping[str, str]) -> tuple[str, int]:
    """By default, at the one address from which this machine reaches Temporal."""
    if given := env.get(OWNER_ADDRESS):
        address = urlsplit(f"//{given}")
        if address.hostname in (None, "0.0.0.0", "::"):
            raise ValueError(f"`{given}` names no machine")
        return str(socket.getaddrinfo(address.hostname, None)[0][4][0]), address.port or 0
    server = urlsplit(f"//{env['TEMPORAL_ADDRESS'].rpartition('://')[2]}")
    family, *_, target = socket.getaddrinfo(server.hostname, server.port or 443)[0]
    with socket.socket(family, socket.SOCK_DGRAM) as probe:
        probe.connect(target)  # It only looks up the route, and sends nothing.
        return probe.getsockname()[0], 0
