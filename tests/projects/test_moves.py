"""A project finds its runs at a new path, and no other folder takes them."""

import json
import shutil

import pytest

from pleach.projects import registry
from tests.rig.user import node, shell

KEPT = ("--publish", "none")


def runs_in(user, folder):
    return len(user.pleach("runs", "--json", cwd=folder).json)


def as_the_first_release_left_it(user):
    for file in user.pleach_home.glob("projects/*/identity.json"):
        file.unlink()


def across_disks(old, new):
    shutil.copytree(old, new, symlinks=True)
    shutil.rmtree(old)


@pytest.mark.parametrize(
    ("move", "git", "released"),
    [(shutil.move, True, False), (across_disks, False, False), (across_disks, True, True)],
)
def test_a_moved_project_publishes_its_unpublished_work(stranger, move, git, released):
    user, new = stranger, stranger.home / "elsewhere" / "renamed"
    (user.commit if git else user.write)({"a": "a\n"})
    user.run(shell("a", "echo work > work"), flags=KEPT)
    before = user.everything()
    if released:
        user.pleach("gc")
        as_the_first_release_left_it(user)
    new.parent.mkdir()
    move(user.project, new)
    user.project = new

    assert "delete them" not in user.pleach("gc", "--dry-run", cwd=user.home).out
    assert runs_in(user, new) == 1
    assert user.everything() == before
    user.pleach("publish", "last")
    assert user.read("work") == "work\n"


def test_neither_a_copy_nor_a_clone_takes_the_runs_of_the_original(stranger):
    user, old = stranger, stranger.project
    user.commit({"a": "a\n"})
    user.run(shell("a", "touch work"), flags=KEPT)
    copy, clone, far = user.home / "copy", user.home / "clone", user.home / "far" / "away"
    shutil.copytree(old, copy)
    user.git("clone", "-q", ".", clone)
    assert (runs_in(user, copy), runs_in(user, clone)) == (0, 0)

    renamed = old.rename(user.home / "renamed")
    assert (runs_in(user, copy), runs_in(user, clone)) == (0, 0)
    user.git("clone", "-q", renamed, old, cwd=user.home)
    assert (runs_in(user, old), runs_in(user, renamed)) == (0, 1)

    # Out of sight, it cannot be told from one that has crossed disks, until it is used.
    far.parent.mkdir()
    renamed.rename(far)
    assert (runs_in(user, clone), runs_in(user, copy)) == (0, 1)
    assert (runs_in(user, far), runs_in(user, copy)) == (1, 0)


def test_the_original_gets_its_runs_back_from_a_copy_that_has_run_since(stranger):
    user, copy, far = stranger, stranger.home / "copy", stranger.home / "far" / "away"
    user.commit({"a": "a\n"})
    user.run(shell("a", "echo work > work"), flags=KEPT)
    own = user.show()["id"]
    shutil.copytree(user.project, copy)
    far.parent.mkdir()
    user.project.rename(far)
    user.project = copy
    user.run(shell("a", "touch other"), flags=KEPT)

    assert [runs_in(user, each) for each in (far, copy, far)] == [2, 0, 2]
    user.pleach("publish", own, cwd=far)
    assert (far / "work").read_text() == "work\n"


def test_handlers_grants_and_triggers_move_too(stranger):
    user = stranger
    user.env["GRANTED"] = "yes"
    flow = {
        "triggers": [{"type": "schedule", "cron": "@daily"}],
        "nodes": [
            node("gate", "human", prompt="Go on?"),
            node("call", "function", "gate", handler="steps:call"),
        ],
    }
    user.write({"flows/flow.json": json.dumps(flow), "flows/steps.py": "def call(): return 7\n"})
    user.pleach("enable", "flows/flow.json")
    user.run(shell("a", "true"), flags=("--allow-env", "GRANTED", "--remember"))
    user.pleach("run", "flows/flow.json", expect=3)

    user.project = user.project.rename(user.home / "renamed")

    assert "flows/flow.json" in user.pleach("triggers").out
    user.pleach("approve", "last")
    assert user.show()["nodes"]["call"]["output"] == {"result": 7}
    user.run(shell("a", 'test "$GRANTED" = yes'))


def test_a_released_store_with_no_copy_of_the_project_is_known_by_its_workflows(stranger):
    user, clone = stranger, stranger.home / "clone"
    user.commit({"flow.json": json.dumps({"nodes": [shell("a", "true")]})})
    user.git("clone", "-q", ".", clone)
    user.pleach("run", "flow.json")
    as_the_first_release_left_it(user)

    renamed = user.project.rename(user.home / "renamed")

    assert (runs_in(user, clone), runs_in(user, renamed)) == (0, 1)


def test_the_list_of_projects_follows_a_rename(stranger, monkeypatch):
    stranger.run(shell("a", "true"))
    renamed = stranger.project.rename(stranger.home / "renamed")
    monkeypatch.setattr("os.environ", stranger.env)
    assert [(handle.root, len(handle.runs(9))) for handle in registry.known()] == [(renamed, 1)]


def test_a_project_that_cannot_be_recognised_is_adopted_on_the_users_word(stranger):
    user, clone = stranger, stranger.home / "clone"
    user.commit({"a": "a\n"})
    user.run(shell("a", "touch work"), flags=KEPT)
    user.git("clone", "-q", ".", clone)
    shutil.rmtree(user.project)

    said = user.pleach("gc", cwd=clone).out

    assert f"{user.project}" in said
    assert "1 run with unpublished work" in said
    user.pleach("adopt", user.project, cwd=clone)
    user.pleach("publish", "last", cwd=clone)
    assert (clone / "work").exists()
