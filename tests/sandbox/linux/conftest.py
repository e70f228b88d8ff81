import os
import subprocess

import pytest

from pleach_sandbox import Workdir


@pytest.fixture(params=["installed", pytest.param("old", marks=pytest.mark.slow)])
def any_bubblewrap(request, tmp_path, monkeypatch):
    """Runs a test again with a bubblewrap that cannot mount an overlay."""
    if request.param == "old":
        old = os.environ.get("PLEACH_TEST_OLD_BWRAP")
        assert old, "set PLEACH_TEST_OLD_BWRAP to the path of a bubblewrap older than 0.11"
        assert b"--overlay" not in subprocess.run([old, "--help"], capture_output=True).stdout
        (tmp_path / "old").mkdir()
        (tmp_path / "old/bwrap").symlink_to(old)
        monkeypatch.setenv("PATH", f"{tmp_path}/old:{os.environ['PATH']}")


@pytest.fixture
def layered(stranger, tmp_path):
    """A workspace that inherits the given files."""

    def layered(files, **more):
        (tmp_path / "lower").mkdir(exist_ok=True)
        (tmp_path / "upper").mkdir(exist_ok=True)
        stranger.write(files, tmp_path / "lower")
        return Workdir(stranger.project, [tmp_path / "lower"], tmp_path / "upper", **more)

    return layered
