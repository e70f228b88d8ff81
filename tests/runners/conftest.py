"""Runs commands as a check does: in a real sandbox, with what makes their runners report."""

import asyncio
import os
from dataclasses import dataclass

import pytest

from pleach.runners.probe import HOOKS, probing
from pleach.runners.results import TestReport
from pleach_sandbox import Sandbox, Workdir
from pleach_sandbox.grants import Grants, policy_for


@dataclass(frozen=True)
class Probed:
    """How a command came out."""

    returncode: int
    output: str
    report: TestReport

    def __getitem__(self, test_id):
        return {test.id: test for test in self.report.tests}[test_id]


@pytest.fixture
def probed(stranger, tmp_path):
    """Writes `files` into `stranger.project`, where they stay, and runs `command` there.

    The sandbox has no network. It can read `readable`, and finds programs on `path` first.
    """

    def probed(command, files=None, *, only=(), watched=(), readable=(), path=(), env=None):
        stranger.write(files or {})
        outside = stranger.env | (env or {})
        outside["PATH"] = ":".join([*map(str, path), outside["PATH"]])
        folders = [str(folder) for folder in (HOOKS, *readable, *path) if os.path.exists(folder)]
        grants = Grants(network="off", allow_read=folders, allow_env=[*(env or {})])
        policy = policy_for(grants, outside, stranger.project, stranger.pleach_home)

        async def run():
            async with (
                Sandbox.open(policy, Workdir(stranger.project), tmp_path) as sandbox,
                probing(sandbox, command, only, watched) as probe,
            ):
                done = await sandbox.run(probe.command, env=probe.env, timeout=280)
                assert not done.timed_out, done.stdout
                report = await probe.report()
            assert len(report.statuses) == len(report.tests), "two tests have one id"
            return Probed(done.returncode, done.stdout, report)

        return asyncio.run(run())

    return probed
