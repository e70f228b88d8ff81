"""A long-lived sandbox, seen from outside."""

import asyncio
import json
import os
import shutil
import socket
import sys
import tempfile
from base64 import b64decode, b64encode
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pleach_sandbox import bubblewrap
from pleach_sandbox.folders import remove_tree
from pleach_sandbox.inbound import Inbound
from pleach_sandbox.policy import Policy, SandboxError, Workdir
from pleach_sandbox.proxy import Contact, Proxy

MAX_FILE_BYTES = 20_000_000
SHELL = "bash" if shutil.which("bash") else "sh"

_HELPER = Path(__file__).with_name("helper.py")
_HELPER_INSIDE = Path("/run/pleach/helper.py")
_PYTHON = os.path.realpath(getattr(sys, "_base_executable", sys.executable))


class FileError(Exception):
    """A file could not be read or written. The sandbox itself is fine."""


@dataclass(frozen=True)
class Completed:
    returncode: int
    stdout: str
    stderr: str = ""
    timed_out: bool = False
    limit: str | None = None


class Sandbox:
    """Does one thing at a time. After a cancelled call, it can only be closed."""

    def __init__(self, process: asyncio.subprocess.Process, path: Path, inbound: Inbound) -> None:
        self._process = process
        self.path = path
        self.forward = inbound.forward
        """Gives an address on this machine for a port inside. It works even during a command."""
        self.is_listening = inbound.is_listening

    @classmethod
    @asynccontextmanager
    async def open(
        cls, policy: Policy, workdir: Workdir, scratch: Path, on_contact: Contact = lambda *_: None
    ) -> AsyncIterator[Self]:
        """On leaving, every process inside has ended. `scratch` must be on the upper's disk."""
        async with AsyncExitStack() as stack:
            # Always new, so that nothing an earlier command planted is there when mounting.
            private = Path(tempfile.mkdtemp(dir=scratch, prefix="sandbox-"))
            stack.push_async_callback(asyncio.to_thread, remove_tree, private)
            _furnish(private, policy)
            ours, theirs = map(stack.enter_context, socket.socketpair())
            inbound = Inbound(ours if policy.confined else None)
            sandbox = cls(await _launch(policy, workdir, private, theirs), workdir.path, inbound)
            stack.push_async_callback(sandbox._close)
            stack.push_async_callback(inbound.close)
            if policy.confined:
                proxy = Proxy(policy, on_contact)
                stack.push_async_callback(proxy.close)
                ports = [host.port for host in policy.network.forwarded]
                *forwards, listener = await sandbox._listen(ours, theirs, ports)
                await proxy.serve(listener, forwards)
            yield sandbox

    async def read(self, path: str) -> bytes:
        return b64decode((await self._ask("read", path=path, most=MAX_FILE_BYTES))["data"])

    async def write(self, path: str, data: bytes) -> None:
        await self._ask("write", path=path, data=b64encode(data).decode())

    async def run(
        self,
        command: str | Sequence[str],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        stdin: str | None = None,
        timeout: float | None = None,
        keep: int = 30_000,
        merge: bool = True,
    ) -> Completed:
        """Keeps the first and last of `keep` bytes of output; `merge` puts stderr in stdout."""
        argv = [SHELL, "-c", command] if isinstance(command, str) else list(command)
        options = {"stdin": stdin, "timeout": timeout, "keep": keep, "merge": merge}
        try:
            return Completed(**await self._ask("run", argv=argv, cwd=cwd, env=env or {}, **options))
        except FileError as error:
            message = f"cannot start `{argv[0]}`{f' in `{cwd}`' if cwd else ''}: {error}\n"
            return Completed(127, message) if merge else Completed(127, "", message)

    async def _listen(
        self, ours: socket.socket, theirs: socket.socket, ports: list[int | None]
    ) -> list[socket.socket]:
        try:
            await self._ask("listen", channel=theirs.fileno(), ports=ports)
        except FileError as error:
            hint = "ports below 1024 cannot be forwarded; move that server to a higher one"
            raise SandboxError(f"cannot forward the granted ports {ports}: {error}", hint) from None
        return [socket.socket(fileno=fd) for fd in socket.recv_fds(ours, 1, len(ports) + 1)[1]]

    async def _ask(self, action: str, **arguments: object) -> dict[str, Any]:
        stdin, stdout, stderr = self._process.stdin, self._process.stdout, self._process.stderr
        assert stdin and stdout and stderr  # noqa: PT018
        with suppress(ConnectionError):
            stdin.write(json.dumps({"do": action, **arguments}).encode() + b"\n")
            await stdin.drain()
        try:
            line = await stdout.readline()
            if not line:
                raise bubblewrap.explain((await stderr.read(1 << 16)).decode(errors="replace"))
            reply = dict(json.loads(line))
        except (TypeError, ValueError):
            raise SandboxError(
                "a command broke the line to the sandbox", "resume the run"
            ) from None
        if "error" in reply:
            raise FileError(reply["error"])
        return reply

    async def _close(self) -> None:
        assert self._process.stdin
        self._process.stdin.close()
        try:
            await asyncio.wait_for(self._process.communicate(), 10)
        except TimeoutError:
            self._process.kill()
            await self._process.wait()


def _furnish(private: Path, policy: Policy) -> None:
    (private / "tmp").mkdir()
    (private / "home").mkdir()
    for name, content in policy.home_files.items():
        (private / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        (private / "home" / name).write_text(content, encoding="utf-8")


async def _launch(
    policy: Policy, workdir: Workdir, private: Path, channel: socket.socket
) -> asyncio.subprocess.Process:
    if policy.confined:
        policy = replace(policy, readable=[*policy.readable, *_interpreter()])
        workdir = replace(workdir, read_only={**workdir.read_only, _HELPER_INSIDE: _HELPER})
        argv = [*bubblewrap.command(policy, workdir, private), _PYTHON, "-IS", _HELPER_INSIDE]
    else:
        argv = [_PYTHON, "-IS", _HELPER]
    return await asyncio.create_subprocess_exec(
        *map(str, argv),
        cwd=workdir.path,
        env={**policy.env, "TMPDIR": "/tmp" if policy.confined else str(private / "tmp")},
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        pass_fds=[channel.fileno()],
        limit=2 * MAX_FILE_BYTES,
        start_new_session=True,  # Ctrl-C is for Pleach, which then closes its sandboxes in order.
    )


def _interpreter() -> list[Path]:
    prefixes = {Path(sys.base_prefix), Path(sys.base_prefix).resolve()}
    return [Path(_PYTHON), *(prefix / part for prefix in prefixes for part in ("lib", "lib64"))]
