import shutil

import pytest

import pleach
from tests.library.test_programs import SCRIPT
from tests.rig.user import User, node


def test_a_scripts_run_moves_through_a_mirror_and_is_imported_only_if_trusted(stranger, tmp_path):
    mirror = f"jsonl://{tmp_path}/mirror"
    pausing = f"graph.run_until(lambda state: state.words, mirrors=[{mirror!r}])"
    calls = tmp_path / "calls"  # A mirror holds no files, so the run may change none of its own.
    script = SCRIPT.replace("graph.run()", pausing).replace('"calls"', repr(str(calls)))
    stranger.write({"flow.py": script, "go": ""})
    assert stranger.python("flow.py").out == "paused\n"
    other, id = User(tmp_path / "other"), stranger.show()["id"]
    shutil.copytree(stranger.project, other.project, dirs_exist_ok=True)

    restore = ("mirror", "restore", id, "--mirror", mirror)
    assert "builds `State`" in other.pleach(*restore, expect=3).err
    other.pleach(*restore, "--trust")
    other.pleach("resume", id)
    assert (other.show()["state"], calls.read_text()) == (
        {"words": "one.two after one.."},
        "first\n",
    )


def test_a_password_that_is_written_out_is_refused_and_not_repeated(stranger):
    file = stranger.workflow(node("pause", "wait", seconds=0))
    with pytest.raises(pleach.InputError, match="password written out") as raised:
        pleach.run(file, mirrors=["redis://:hunter2@127.0.0.1:1"])
    assert "hunter2" not in f"{raised.value} {raised.value.__notes__}"
    assert not stranger.pleach_home.exists()
