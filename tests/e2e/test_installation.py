"""Installs Pleach as a user would, from this machine's own package registry settings."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rig.user import BIN

CHECKOUT = Path(__file__).parents[2]


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_runs_the_demo(stranger, tmp_path, source):
    listing = ("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in stranger.git("-c", "safe.directory=*", *listing, cwd=CHECKOUT).split("\0")[:-1]:
        if (CHECKOUT / name).exists():
            stranger.write({name: (CHECKOUT / name).read_bytes()})
    stranger.commit({})
    pip = [sys.executable, "-m", "pip", "--quiet"]
    requirement = f"git+file://{stranger.project}"
    if source == "wheel":
        subprocess.run([*pip, "wheel", "--no-deps", "-w", tmp_path, stranger.project], check=True)
        (requirement,) = tmp_path.glob("pleach-*.whl")

    venv = tmp_path / "installed"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    pins = ["--constraint", CHECKOUT / "requirements.txt"]
    install = ["--python", venv / "bin/python", "install", "--no-compile", *pins, requirement]
    subprocess.run([*pip, *install], check=True)
    shutil.rmtree(stranger.project)

    stranger.command = [venv / "bin/pleach"]
    stranger.env["PATH"] = stranger.env["PATH"].replace(f"{BIN}:", "")
    assert "Published to your files" in stranger.pleach("demo", cwd=stranger.home).out
