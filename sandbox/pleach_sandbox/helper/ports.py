"""Passes sockets from the sandbox's own network out to the host."""

import socket
import sys
from threading import Thread

from .line import Message

assert sys.platform == "linux"


def listen(channel: int, ports: list[int]) -> Message:
    """Opens a socket on each port, for the host to accept on."""
    listeners = [socket.create_server(("127.0.0.1", port)) for port in ports]
    host = socket.socket(fileno=channel)
    socket.send_fds(host, [b"."], [listener.fileno() for listener in listeners])
    for listener in listeners:
        listener.close()
    Thread(target=_let_in, args=(host,), daemon=True).start()
    return {}


def _let_in(host: socket.socket) -> None:
    """Answers each port that the host sends with a connection to it, if anything listens there."""
    while port := host.recv(2):
        try:
            with socket.create_connection(("localhost", int.from_bytes(port))) as connection:
                socket.send_fds(host, [b"."], [connection.fileno()])
        except OSError:
            host.send(b".")
