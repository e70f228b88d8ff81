import asyncio

import pytest

from pleach_sandbox import Limits, SandboxError, audit, probe

WALLS = {
    "no reading outside the workspace",
    "no writing outside the workspace",
    "this machine's ports are closed",
}
LIMITS = {"the limit on processes", "the limit on memory", "the limit on output"}


def test_an_audit_finds_the_walls_and_limits_and_leaves_nothing(policy, stranger):
    found = asyncio.run(audit(policy(), stranger.pleach_home))
    assert set(found.enforced) >= WALLS | LIMITS
    assert list(stranger.pleach_home.iterdir()) == []


def test_an_audit_of_no_sandbox_finds_every_wall_missing(policy, stranger):
    found = asyncio.run(audit(policy(enabled=False), stranger.pleach_home))
    assert (found.name, found.mounts, found.overlays) == ("no sandbox", False, False)
    assert set(found.enforced) == LIMITS
    assert len(found.gaps) == 4


def test_a_probe_does_not_depend_on_the_users_limits(policy, tmp_path):
    strict = policy(limits=Limits(processes=0, memory=1, output=0))
    assert asyncio.run(probe(strict, tmp_path)) == asyncio.run(probe(policy(), tmp_path))


def test_a_probe_finds_that_there_is_no_shell(policy, stranger, tmp_path):
    stranger.env["PATH"] = str(stranger.project)
    with pytest.raises(SandboxError, match="no command can run"):
        asyncio.run(probe(policy(enabled=False), tmp_path))
