import asyncio
import itertools

import pytest

from pleach.workspace.base import capture
from pleach.workspace.interface import Site
from pleach.workspace.overlay import OverlayWorkspace
from pleach.workspace.project import Project
from pleach_sandbox.grants import Grants, policy_for


class Steps:
    """Runs commands as steps do: in a real overlay, frozen afterwards."""

    def __init__(self, user):
        user.pleach_home.mkdir(parents=True)
        self.project = Project(user.project, user.pleach_home)
        self.policy = policy_for(Grants(), user.env, user.project, user.pleach_home)
        self.names = map(str, itertools.count())

    def base(self):
        self.first = capture(self.project).snapshot
        return self.first

    def run(self, source, command):
        """The step's output and its snapshot."""
        name, nothing = next(self.names), lambda *_: None
        site = Site(
            self.project, self.policy, name, self.first, source, False, None, nothing, nothing
        )

        async def step():
            workspace = OverlayWorkspace(site)
            done = await (await workspace.sandbox()).run(command)
            snapshot = await workspace.freeze(name)
            assert done.returncode == 0, done.stdout
            return done.stdout, snapshot or source

        return asyncio.run(step())

    def after(self, source, command):
        return self.run(source, command)[1]

    def output(self, source, command):
        return self.run(source, command)[0]

    def tracked(self, snapshot):
        return self.project.objects.files(snapshot.commit)


@pytest.fixture
def steps(stranger, monkeypatch):
    monkeypatch.setattr("os.environ", stranger.env)
    stranger.commit(
        {".gitignore": "*.log\nbuild/\n.env\n", "a": "a\n", "dir/b": "b\n", "dir/sub/c": "c\n"}
    )
    return Steps(stranger)
