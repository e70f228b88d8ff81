"""The tests here hold on Linux and macOS. Those in `linux/` need namespaces."""

import asyncio
import sys

import pytest

from pleach_sandbox import Sandbox, Workdir
from pleach_sandbox.grants import Grants, policy_for


@pytest.fixture
def policy(stranger):
    def policy(limits=None, **grants):
        places = stranger.env, stranger.project, stranger.pleach_home
        return policy_for(Grants(**grants), *places, limits=limits)

    return policy


@pytest.fixture
def inside(stranger, policy, tmp_path):
    """Runs commands, or functions of the sandbox, one after another in one sandbox."""

    def inside(*steps, workdir=None, contacts=None, **settings):
        note = (contacts if contacts is not None else []).append
        arguments = policy(**settings), workdir or Workdir(stranger.project), tmp_path

        async def run():
            async with Sandbox.open(*arguments, lambda *contact: note(contact)) as box:
                return [await (step(box) if callable(step) else box.run(step)) for step in steps]

        return asyncio.run(asyncio.wait_for(run(), 120))

    return inside


@pytest.fixture(params=[True, False], ids=["confined", "unconfined"])
def enabled(request):
    return request.param


@pytest.fixture
def host(stranger):
    """How to start a process that stands for Pleach: it opens a sandbox, and interacts."""
    program = """
import asyncio, os, sys
from pathlib import Path
from pleach_sandbox import Sandbox, Workdir
from pleach_sandbox.grants import Grants, policy_for

async def main(enabled, *argv):
    grants, scratch = Grants(enabled=enabled == "True"), Path(os.environ["TMPDIR"])
    policy = policy_for(grants, os.environ, Path.cwd(), Path(os.environ["PLEACH_HOME"]))
    async with Sandbox.open(policy, Workdir(Path.cwd()), scratch) as sandbox:
        return await sandbox.interact(argv)

sys.exit(asyncio.run(main(*sys.argv[1:])))
"""

    def host(*argv, enabled=True):
        args = [sys.executable, "-c", program, str(enabled), *argv]
        return {"args": args, "cwd": stranger.project, "env": stranger.env}

    return host
