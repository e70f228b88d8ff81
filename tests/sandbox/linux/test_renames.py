"""Renaming a folder that lies in a lower layer, which the kernel alone refuses."""

import os
from dataclasses import replace

import pytest

from pleach_sandbox import Overlay, has_unfinished_rename
from pleach_sandbox.helper.copy_up import JOURNAL
from pleach_sandbox.system import PYTHON

FILES = {"src/a": "a", "src/deep/b": "b", "src/deep/er/c": "c", "other/d": "d"}
DESCRIBE = "(find . -printf '%p %y %m %T@ %l\\n'; grep -r .) | sort"
MOVE = "import os; os.rename('src', 'moved')"
# No C library's `rename` is involved, just as in a static program.
RAW_CALL = """
import ctypes, os
number = {"x86_64": 316, "aarch64": 276}[os.uname().machine]
here = os.open(".", os.O_RDONLY)
os.chdir("/")
assert ctypes.CDLL(None).syscall(number, here, b"src/", here, b"%s", %d) == 0
"""
# Works on the folder named N, and dies just before its Nth change.
CRASH = """
import os, sys
sys.path.append("/run/pleach")
from helper.copy_up import Overlay

def count(event, _):
    if event in ("os.rename", "os.mkdir", "os.rmdir", "os.remove", "os.symlink"):
        if not next(left, None):
            os._exit(9)

left = iter(range(1, int(sys.argv[1])))
sys.addaudithook(count)
Overlay(os.getcwd()).make_movable(os.path.abspath(sys.argv[1]), lambda: True)
"""


@pytest.mark.parametrize(
    "rename",
    [
        "git init -q && git add src && git mv src moved",
        [PYTHON, "-c", MOVE],
        "cd other && node -e \"fs.renameSync('../src', process.cwd() + '/../moved')\"",
        [PYTHON, "-c", RAW_CALL % ("moved", 0)],
        ["bwrap", "--unshare-user", "--dev-bind", "/", "/", PYTHON, "-c", MOVE],
    ],
    ids=["git", "python", "node", "system call", "in another sandbox"],
)
def test_any_program_can_rename_an_inherited_folder(inside, layered, rename):
    renamed, after = inside(
        rename, "test ! -e src && grep -r . moved | sort", workdir=layered(FILES)
    )
    assert (renamed.returncode, renamed.stdout) == (0, "")
    assert after.stdout == "moved/a:a\nmoved/deep/b:b\nmoved/deep/er/c:c\n"


@pytest.mark.usefixtures("any_bubblewrap")
def test_modes_times_links_and_earlier_changes_survive(inside, layered, tmp_path):
    workdir, src = layered(FILES | {"src/gone": "", "src/\udcff\n": ""}), tmp_path / "lower/src"
    (src / "empty").mkdir()
    (src / "link").symlink_to("deep")
    (src / "broken").symlink_to("/nowhere")
    for path, mode in {"a": 0o755, "deep/b": 0o400, "deep/er": 0o555, "deep": 0o750}.items():
        os.utime(src / path, (1e9, 1e9))
        (src / path).chmod(mode)

    before, _, after, top = inside(
        f"cd src; rm gone; mkdir new; echo e > new/e; ln new/e hard; {DESCRIBE}",
        [PYTHON, "-c", MOVE],
        f"cd moved && test hard -ef new/e && {DESCRIBE}",
        "ls -A",
        workdir=workdir,
    )
    (resumed,) = inside(f"cd moved && {DESCRIBE}", workdir=workdir)

    assert "./deep/er d 555 1000000000.0" in before.stdout
    assert before.stdout == after.stdout == resumed.stdout
    assert top.stdout == "moved\nother\n"


def test_two_inherited_folders_can_be_exchanged(inside, layered):
    _, after = inside(
        [PYTHON, "-c", RAW_CALL % ("other", 2)], "cat src/d other/a", workdir=layered(FILES)
    )
    assert after.stdout == "da"


def test_a_new_folder_is_not_rebuilt_under_those_who_are_in_it(inside, layered):
    command = "mkdir -p new/sub && cd new/sub && mv ../../new ../../renamed && touch here && pwd -P"
    assert inside(command, workdir=layered({}))[0].stdout.endswith("/renamed/sub\n")


def test_a_folder_with_a_mount_in_it_is_refused_and_left_whole(inside, layered, stranger):
    stranger.write({"src/deep/data/rows": "live"})
    data = stranger.project / "src/deep/data"
    refused, after = inside(
        [PYTHON, "-c", MOVE],
        "cat src/a src/deep/b src/deep/er/c src/deep/data/rows; ls -A",
        workdir=layered(FILES, nested={data: Overlay([data], None)}),
    )
    assert "cross-device" in refused.stdout
    assert after.stdout == "abcliveother\nsrc\n"


def test_a_crash_at_any_point_loses_nothing(inside, layered):
    points = range(1, 22)
    workdir = layered({f"{n}/{name}": name for n in points for name in ("a", "deep/b")})
    look = "grep -r . | sort; ls -A"
    (whole,) = inside(look, workdir=workdir)
    statuses = []
    for point in points:
        resumed, crashed = inside(look, [PYTHON, "-ISc", CRASH, str(point)], workdir=workdir)
        assert resumed.stdout == whole.stdout, point
        statuses.append(crashed.returncode)
    assert set(statuses) == {9, 0}
    assert not has_unfinished_rename(workdir)


def test_a_check_sees_the_files_of_an_interrupted_rename_in_their_places(inside, layered):
    workdir = layered({"14/a": "a", "14/deep/b": "b"})
    inside([PYTHON, "-ISc", CRASH, "14"], workdir=workdir)
    assert has_unfinished_rename(workdir)
    assert (workdir.upper / JOURNAL / "entries/deep/b").exists()

    checking = replace(workdir, lower=[*workdir.lower, workdir.upper], upper=None)

    assert inside("grep -r . | sort", workdir=checking)[0].stdout == "14/a:a\n14/deep/b:b\n"
