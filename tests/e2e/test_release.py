"""The release archive, in the hands of someone who has only Python and Git."""

import hashlib
import re
import subprocess
from pathlib import Path

import pytest

from tests.e2e.test_installation import CHECKOUT, Machine, serving
from tests.rig.user import wait_until


@pytest.mark.slow
def test_an_unpacked_release_serves_its_page_and_finishes_the_demo(stranger, tmp_path):
    printed = subprocess.check_output([CHECKOUT / "scripts/release", tmp_path / "dist"], text=True)
    archive = Path(printed.strip())
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    assert Path(f"{archive}.sha256").read_text() == f"{digest}  {archive.name}\n"

    downloads = stranger.home / "My Downloads"
    downloads.mkdir()
    stranger.sh("tar", "-xzf", archive, "-C", downloads)
    (release,) = downloads.iterdir()
    assert b"\r\n" in (release / "start.bat").read_bytes()
    assert "://" not in (release / "requirements.txt").read_text()

    machine = Machine(stranger, modules_missing=("ensurepip", "venv"))
    first = machine.install(release / "start.sh", "--version")
    assert first.stdout == f"{release.name.replace('-', ' ')}\n"

    stranger.command = [release / "start.sh"]
    with serving(stranger) as server:
        (script,) = re.findall(r'<script type="module"[^>]* src="([^"]+)"', server.get("/").text)
        assert "javascript" in server.get(script).headers["Content-Type"]

        run = server.post("/api/demo").raise_for_status().json()["id"]

        def status():
            return server.get(f"/api/runs/{run}").json()["status"]

        wait_until(lambda: status() in ("finished", "failed", "interrupted"))
        assert status() == "finished"
