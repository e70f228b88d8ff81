"""Lets this machine reach a server inside a sandbox, which has a network of its own."""

import asyncio
import socket
import sys
from contextlib import suppress
from functools import partial

from pleach_sandbox.traffic.connections import Connections, Streams, relay


class Inbound(Connections):
    """Forwards ports of this machine to ports inside a sandbox."""

    def __init__(self, channel: socket.socket | None) -> None:
        """The helper answers a port on `channel` with a connection, if it has its own network."""
        super().__init__()
        self._channel = channel
        self._one_at_a_time = asyncio.Lock()
        self._urls: dict[int, str] = {}

    async def forward(self, port: int) -> str:
        if port not in self._urls:
            listener = socket.create_server(("127.0.0.1", 0))
            self._urls[port] = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            await self.accept(listener, partial(self._relay, port))
        return self._urls[port]

    async def is_listening(self, port: int) -> bool:
        if connection := await self._connect(port):
            connection.close()
        return connection is not None

    async def _relay(self, port: int, client: Streams) -> None:
        if connection := await self._connect(port):
            await relay(client, await asyncio.open_connection(sock=connection))

    async def _connect(self, port: int) -> socket.socket | None:
        async with self._one_at_a_time:
            return await asyncio.to_thread(self._ask, port)

    def _ask(self, port: int) -> socket.socket | None:
        with suppress(OSError):
            if self._channel is None:
                return socket.create_connection(("localhost", port))
            self._channel.settimeout(10)
            self._channel.sendall(port.to_bytes(2))
            return next(iter(receive_sockets(self._channel, 1)), None)
        return None


def receive_sockets(channel: socket.socket, most: int) -> list[socket.socket]:
    if sys.platform == "win32":
        return []
    return [socket.socket(fileno=descriptor) for descriptor in socket.recv_fds(channel, 1, most)[1]]
