"""Real HTTP servers on loopback."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def body(self):
        return self.rfile.read(int(self.headers.get("Content-Length", 0)))

    def reply(self, body, status=200, headers=None, kind="application/json"):
        data = body.encode() if isinstance(body, str) else body
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": kind, **(headers or {})}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(data)))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(data)

    def stream(self, events, done="data: [DONE]\n\n"):
        named = (
            (f"event: {event['type']}\n" if "type" in event else "", json.dumps(event))
            for event in events
        )
        text = "".join(f"{name}data: {data}\n\n" for name, data in named)
        self.reply(text + done, kind="text/event-stream")


@contextmanager
def serve(handler, port=0, tls=None):
    """Yields the server's URL."""
    with ThreadingHTTPServer(("127.0.0.1", port), handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def pages(content, seen=None):
    """A handler for fixed pages by path, each a body, a body and its type, or a function."""

    class Pages(Handler):
        def do_GET(self):
            if seen is not None:
                seen.append((self.path, self.headers))
            page = content.get(self.path)
            page = page() if callable(page) else page
            body, kind = page if isinstance(page, tuple) else (page, "text/html")
            self.reply("missing", 404) if body is None else self.reply(body, kind=kind)

        do_HEAD = do_GET

    return Pages


@contextmanager
def dead_port():
    """A port of this test's own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
