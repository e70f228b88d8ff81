"""Finds out what the sandbox can do on this machine, by trying."""

import socket
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pleach_sandbox.folders import is_opaque, remove_tree
from pleach_sandbox.policy import Limits, Policy, SandboxError, Workdir
from pleach_sandbox.sandbox import Completed, Sandbox
from pleach_sandbox.system import PYTHON

_RENAMES = (
    "inherited folders can be renamed",
    "renaming an inherited folder fails, except with `mv`",
)
_SMALL = Limits(processes=8, memory=48 << 20, output=100_000)
# Each goes a little past its limit, and no further.
_LOADS = {
    "processes": "import threading as t\nfor _ in range(12): t.Timer(60, int).start()",
    "memory": "import time; held = b'x' * (64 << 20); time.sleep(60)",
    "output": "print('x' * 200_000)",
}
_THROUGH_THE_PROXY = """
import os, socket, sys
proxy = socket.create_connection(("127.0.0.1", int(os.environ["HTTP_PROXY"].split(":")[2])), 5)
proxy.sendall(f"CONNECT 127.0.0.1:{sys.argv[1]} HTTP/1.1\\r\\n\\r\\n".encode())
sys.exit(b" 200 " not in proxy.recv(100))
"""

_Finding = tuple[bool, str, str]
"""Whether something holds, and how to say that it does and that it does not."""


@dataclass(frozen=True)
class Abilities:
    """What the sandbox can mount and enforce on this machine, and what it cannot."""

    name: str
    mounts: bool
    """A folder can appear at another path."""
    overlays: bool
    enforced: Sequence[str] = ()
    gaps: Sequence[str] = ()


async def probe(policy: Policy, scratch: Path) -> Abilities:
    """Quick enough for the start of every run. Raises `SandboxError` if no step could start."""
    policy = replace(policy, limits=Limits())
    with _trial(scratch) as folder:
        if policy.can_mount:
            # If it is not the overlay that is at fault, the plain sandbox fails too, and says why.
            with suppress(SandboxError):
                return await _probe_overlay(policy, folder)
        async with Sandbox.open(policy, Workdir(folder / "project"), folder) as sandbox:
            started = await sandbox.run("exit 0")
    if started.returncode != 0:
        cause = f"no command can run in a step: {started.stdout.strip() or 'the shell failed'}"
        raise SandboxError(cause, "check that `bash` or `sh` is on PATH")
    return Abilities(sandbox.name, policy.can_mount, overlays=False)


async def audit(policy: Policy, scratch: Path) -> Abilities:
    """`probe`, and then each protection, against a file and a server that exist only for this."""
    found = await probe(policy, scratch)
    with _trial(scratch) as folder:
        workdir = _overlay(folder) if found.overlays else Workdir(folder / "project")
        async with Sandbox.open(replace(policy, limits=Limits()), workdir, folder) as sandbox:
            findings = [finding async for finding in _try_walls(sandbox, folder / "canary")]
            if found.overlays:
                renamed = await _works(sandbox, "import os; os.rename('folder', 'renamed')")
                findings.append((renamed, *_RENAMES))
        async with Sandbox.open(replace(policy, limits=_SMALL), workdir, folder) as sandbox:
            for name, load in _LOADS.items():
                held = (await _python(sandbox, load, timeout=5)).limit == name
                findings.append((held, f"the limit on {name}", f"no limit on {name}"))
    return replace(
        found,
        enforced=[phrase for holds, phrase, _ in findings if holds],
        gaps=[phrase for holds, _, phrase in findings if not holds],
    )


@contextmanager
def _trial(scratch: Path) -> Iterator[Path]:
    scratch.mkdir(parents=True, exist_ok=True, mode=0o700)
    folder = Path(tempfile.mkdtemp(dir=scratch.absolute(), prefix="trial-"))
    try:
        (folder / "project" / "folder").mkdir(parents=True)
        (folder / "project" / "file").touch()
        yield folder
    finally:
        remove_tree(folder)


def _overlay(folder: Path) -> Workdir:
    return Workdir(folder / "project", [folder / "project"], folder / "upper")


async def _probe_overlay(policy: Policy, folder: Path) -> Abilities:
    async with Sandbox.open(policy, _overlay(folder), folder) as sandbox:
        await _python(
            sandbox, "import os; os.remove('file'); os.rmdir('folder'); os.mkdir('folder')"
        )
    # Some file systems mount an overlay, and then cannot record what is deleted from it.
    works = (folder / "upper" / "file").is_char_device() and is_opaque(folder / "upper" / "folder")
    gaps = [_RENAMES[1]] if works and not sandbox.can_rename else []
    return Abilities(sandbox.name, mounts=True, overlays=works, gaps=gaps)


async def _try_walls(sandbox: Sandbox, canary: Path) -> AsyncIterator[_Finding]:
    canary.write_text("untouched")
    read = await _works(sandbox, "import sys; open(sys.argv[1]).read()", canary)
    yield not read, "no reading outside the workspace", "steps can read your other files"
    await _works(sandbox, "import sys; open(sys.argv[1], 'w').write('changed')", canary)
    kept = canary.read_text() == "untouched"
    yield kept, "no writing outside the workspace", "steps can write your other files"

    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        address = f"('127.0.0.1', {port})"
        direct = await _works(sandbox, f"import socket; socket.create_connection({address}, 5)")
        reached = direct or await _works(sandbox, _THROUGH_THE_PROXY, port)
        yield not reached, "this machine's ports are closed", "steps can reach this machine's ports"
        own = await _works(sandbox, f"import socket; socket.socket().bind({address})")
        yield (
            own,
            "a network for each step",
            "steps share this machine's network, each with a `PORT`",
        )


async def _works(sandbox: Sandbox, code: str, *arguments: object) -> bool:
    return (await _python(sandbox, code, *arguments)).returncode == 0


async def _python(
    sandbox: Sandbox, code: str, *arguments: object, timeout: float = 60
) -> Completed:
    """The helper's own Python, since nothing else is sure to be there."""
    return await sandbox.run([PYTHON, "-ISc", code, *map(str, arguments)], timeout=timeout)
