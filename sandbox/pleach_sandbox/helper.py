"""Runs inside a sandbox, and does there what the host asks: one JSON line in, one out.

It is a script on the standard library alone, since nothing else is sure to be mounted. Under
bubblewrap it is process 1, so a command's `pkill python` cannot end it, and its exit ends every
other process.
"""

import binascii
import json
import os
import select
import signal
import socket
import stat
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any

Message = dict[str, Any]

MAX_SPILL_BYTES = 64 << 20


class Output:
    """Keeps the head and the tail of a stream, and spills the whole to a file if that cuts it."""

    def __init__(self, pipe: IO[bytes], keep: int) -> None:
        self.pipe = pipe
        self.half = keep // 2
        self.data = bytearray()
        self.size = 0
        self.spill: IO[bytes] | None = None
        self.open = True

    def fileno(self) -> int:
        return self.pipe.fileno()

    def read(self) -> None:
        chunk = os.read(self.fileno(), 1 << 20)
        self.open = bool(chunk)
        self.size += len(chunk)
        if self.size > 2 * self.half and self.spill is None:
            name = f"output-{time.monotonic_ns()}.log"
            self.spill = open(os.path.join(os.environ["TMPDIR"], name), "wb")  # noqa: SIM115
            self.spill.write(self.data)
        self.data += chunk
        if self.spill:
            del self.data[self.half : -self.half]
            if self.size <= MAX_SPILL_BYTES:
                self.spill.write(chunk)

    def finish(self) -> str:
        if self.open and select.select([self], [], [], 0)[0]:
            self.read()
        # A background process may hold the pipe, and must not block or die when it writes.
        threading.Thread(target=self.discard_the_rest, daemon=True).start()
        if self.spill:
            self.spill.close()
            cut = self.size - len(self.data)
            note = f"\n[{cut:,} bytes cut; the output is in {self.spill.name}]\n"
            self.data[self.half : self.half] = note.encode()
        return self.data.decode(errors="replace")

    def discard_the_rest(self) -> None:
        with self.pipe:
            while os.read(self.fileno(), 1 << 16):
                pass


class Helper:
    def __init__(self) -> None:
        self.groups: list[int] = []
        self.child_ended, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def serve(self) -> None:
        try:
            for line in sys.stdin.buffer:
                request = json.loads(line)
                try:
                    reply = getattr(self, request.pop("do"))(**request)
                except (OSError, ValueError) as error:
                    reply = {"error": getattr(error, "strerror", None) or str(error)}
                print(json.dumps(reply), flush=True)
        finally:
            for group in self.groups:
                kill(group)

    def listen(self, channel: int, ports: list[int]) -> Message:
        """Opens sockets in this namespace for the host to accept on. The last is the proxy."""
        listeners = [socket.create_server(("127.0.0.1", port)) for port in (*ports, 0)]
        host = socket.socket(fileno=channel)
        socket.send_fds(host, [b"."], [listener.fileno() for listener in listeners])
        threading.Thread(target=let_in, args=(host,), daemon=True).start()
        url = f"http://127.0.0.1:{listeners[-1].getsockname()[1]}"
        for name, value in (("http", url), ("https", url), ("no", "localhost,127.0.0.1,::1")):
            os.environ[f"{name}_proxy"] = os.environ[f"{name.upper()}_PROXY"] = value
        return {}

    def read(self, path: str, most: int) -> Message:
        with open_regular(path, os.O_RDONLY, "rb") as file:
            data = file.read(most + 1)
        if len(data) > most:
            raise ValueError(f"Larger than {most:,} bytes")
        return {"data": binascii.b2a_base64(data).decode()}

    def write(self, path: str, data: str) -> Message:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open_regular(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, "wb") as file:
            file.write(binascii.a2b_base64(data))
        return {}

    def run(
        self,
        argv: list[str],
        cwd: str | None,
        env: dict[str, str],
        stdin: str | None,
        timeout: float | None,
        keep: int,
        merge: bool,
    ) -> Message:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=os.environ | env,
            stdin=subprocess.DEVNULL if stdin is None else subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if merge else subprocess.PIPE,
            start_new_session=True,
        )
        self.groups.append(process.pid)
        if stdin is not None:
            threading.Thread(target=feed, args=(process.stdin, stdin), daemon=True).start()
        outputs = [Output(pipe, keep) for pipe in (process.stdout, process.stderr) if pipe]
        timed_out = self.wait(process, outputs, timeout)
        stdout, stderr, *_ = [*(output.finish() for output in outputs), ""]
        self.groups = [group for group in self.groups if kill(group, 0)]
        code = process.returncode
        return {"returncode": code, "stdout": stdout, "stderr": stderr, "timed_out": timed_out}

    def wait(
        self, process: "subprocess.Popen[bytes]", outputs: list[Output], timeout: float | None
    ) -> bool:
        """Waits for the process itself, not for its pipes to close. True if it timed out."""
        deadline = None if timeout is None else time.monotonic() + timeout
        timed_out = False
        while not reap(process):
            left = None if deadline is None else deadline - time.monotonic()
            if left is not None and left <= 0:
                kill(process.pid)
                timed_out, deadline, left = True, None, None
            watched: list[Any] = [0, self.child_ended, *(each for each in outputs if each.open)]
            for ready in select.select(watched, [], [], left)[0]:
                if ready == 0:
                    sys.exit()  # The host sends nothing while it waits, so it has hung up.
                elif ready == self.child_ended:
                    os.read(ready, 4096)
                else:
                    ready.read()
        return timed_out


def let_in(host: socket.socket) -> None:
    """Answers each port that the host sends with a connection to it, if anything listens there."""
    while port := host.recv(2):
        try:
            with socket.create_connection(("localhost", int.from_bytes(port))) as connection:
                socket.send_fds(host, [b"."], [connection.fileno()])
        except OSError:
            host.send(b".")


def reap(process: "subprocess.Popen[bytes]") -> bool:
    """Collects every dead child, as process 1 must. True once `process` is among them."""
    with suppress(ChildProcessError):
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == process.pid:
                process.returncode = os.waitstatus_to_exitcode(ended[1])
    return process.returncode is not None


def kill(group: int, number: int = signal.SIGKILL) -> bool:
    try:
        os.killpg(group, number)
    except OSError:
        return False
    return True


def feed(pipe: IO[bytes], text: str) -> None:
    with suppress(BrokenPipeError), pipe:
        pipe.write(text.encode(errors="replace"))


def open_regular(path: str, flags: int, mode: str) -> IO[bytes]:
    descriptor = os.open(path, flags | os.O_NONBLOCK, 0o666)  # A FIFO would block for ever.
    kind = os.fstat(descriptor).st_mode
    if not stat.S_ISREG(kind):
        os.close(descriptor)
        raise ValueError("Is a directory" if stat.S_ISDIR(kind) else "Not a regular file")
    return open(descriptor, mode)


if __name__ == "__main__":
    Helper().serve()
