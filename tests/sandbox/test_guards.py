"""What a command cannot reach. Every file and socket that is tried is the test's own."""

import socket
import subprocess

import pytest

from pleach_sandbox import FileError, Workdir
from pleach_sandbox.system import PYTHON


@pytest.fixture
def diary(stranger):
    stranger.write({"diary": "my secret"}, stranger.home)
    return stranger.home / "diary"


def test_the_home_folder_cannot_be_read_by_any_path(inside, diary):
    (done,) = inside(
        f"ln -s {diary} soft; ln {diary} hard; cat {diary} ~/diary ../diary soft hard; echo end"
    )
    assert done.stdout.endswith("end\n")
    assert "my secret" not in done.stdout


def test_the_file_tools_follow_no_link_out(inside, stranger, diary):
    (stranger.project / "link").symlink_to(diary)
    with pytest.raises(FileError):
        inside(lambda box: box.read("link"))


def test_nothing_outside_the_workspace_can_be_changed(inside, stranger, diary, tmp_path):
    inside(
        f"echo x > {diary}; ln -s {diary} link; echo x > link; chmod 0 {diary}; rm {diary}; "
        f"touch {tmp_path}/stray ~/stray; echo made > made"
    )
    assert (diary.read_text(), stranger.read("made")) == ("my secret", "made\n")
    assert not (tmp_path / "stray").exists()
    assert not (stranger.home / "stray").exists()


def test_a_granted_path_can_be_read_and_not_written(inside, diary):
    read, written = inside(f"cat {diary}", f"echo x > {diary}", allow_read=[str(diary)])
    assert (read.stdout, diary.read_text()) == ("my secret", "my secret")
    assert written.returncode != 0


def test_a_read_only_folder_in_the_workspace_stays_as_it_is(inside, stranger):
    stranger.write({".git/config": "mine"})
    git = stranger.project / ".git"
    attempts = "echo x > .git/config", "touch .git/hook", "mv .git other", "rm -r .git"
    read, *results = inside(
        "cat .git/config", *attempts, workdir=Workdir(stranger.project, read_only={git: git})
    )
    assert read.stdout == "mine"
    assert all(result.returncode != 0 for result in results)
    assert [(path.name, path.read_text()) for path in git.iterdir()] == [("config", "mine")]


def test_the_store_stays_hidden_inside_a_folder_that_is_granted(inside, stranger):
    stranger.write({"log": "my secret", "../other": "granted"}, stranger.pleach_home)
    share = stranger.pleach_home.parent
    (found,) = inside(f"cat {share}/other {share}/pleach/log 2> /dev/null", allow_read=[str(share)])
    assert found.stdout == "granted"


def test_home_and_temporary_files_are_each_sandboxs_own(inside):
    (first,) = inside("touch ~/note $TMPDIR/note")
    (second,) = inside("test -e ~/note || test -e $TMPDIR/note")
    assert (first.returncode, second.returncode) == (0, 1)


def test_only_granted_variables_enter(inside, stranger):
    stranger.env |= {"TOKEN": "my secret", "REGION": "north"}
    (env,) = inside("env", allow_env=["REGION"])
    assert "REGION=north" in env.stdout
    assert "my secret" not in env.stdout


def test_a_socket_file_cannot_be_connected_to(inside, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path may be only about 100 bytes long.
    connect = f"import os, socket; os.chdir('{tmp_path}'); socket.socket(1).connect('socket')"
    with socket.socket(socket.AF_UNIX) as listening:
        listening.bind("socket")
        listening.listen()
        (confined,) = inside([PYTHON, "-c", connect])
        (unconfined,) = inside([PYTHON, "-c", connect], enabled=False)
    assert (confined.returncode, unconfined.returncode) == (1, 0)


def test_another_process_cannot_be_signalled(inside):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as other:
        (done,) = inside(f"kill -0 {other.pid}")
    assert done.returncode != 0


def test_a_command_inherits_no_descriptor_of_the_helpers(inside):
    listing = "import os; print([n for n in range(3, 256) if os.path.exists(f'/dev/fd/{n}')])"
    assert inside([PYTHON, "-c", listing])[0].stdout == "[]\n"
