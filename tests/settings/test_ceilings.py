import tomllib
from functools import reduce

import pytest
from pathspec import GitIgnoreSpec

from pleach.settings import sources
from pleach.settings.schema import Settings
from tests.rig.model import PLANNER, plan
from tests.rig.user import User, node, shell, task


@pytest.fixture
def resolve(tmp_path, monkeypatch):
    def resolved(users, projects, flags=None):
        monkeypatch.setenv("PLEACH_HOME", str(tmp_path))
        (tmp_path / "config.toml").write_text(users)
        (tmp_path / "pleach.toml").write_text(projects)
        return sources.resolve(tmp_path, {}, flags)

    return resolved


def value(settings, key):
    return reduce(getattr, key.split("."), settings)


@pytest.mark.parametrize(
    ("key", "strict", "loose"),
    [
        ("approve", '"manual"', '"auto"'),
        ("review", "true", "false"),
        ("cache_replies", "false", "true"),
        ("jobs", "2", "64"),
        ("max_steps", "5", "6"),
        ("budget.cost_usd", "2", "500"),
        ("budget.cost_usd", "2", "inf"),
        ("budget.tokens", "900", '"1000"'),
        ("budget.deadline", '"90m"', '"2h"'),
        ("limits.memory", '"900MB"', '"1GB"'),
        ("roles.node.timeout", "30", '"1h"'),
        ("publish", '"none"', '"files"'),
        ("publish", '"files"', '"commit"'),
        ("publish", '"branch"', '"pr"'),
        ("workspace", '"isolated"', '"shared"'),
        ("sandbox.network", '"off"', '"public"'),
    ],
)
def test_the_stricter_of_the_user_and_the_project_applies(resolve, key, strict, loose):
    strict, loose = f"{key} = {strict}", f"{key} = {loose}"
    right = value(Settings.model_validate(tomllib.loads(strict)), key)
    settings, overruled = resolve(strict, loose)
    assert (value(settings, key), [each.key for each in overruled]) == (right, [key])
    settings, overruled = resolve(loose, strict)
    assert (value(settings, key), overruled) == (right, [])
    settings, overruled = resolve(strict, loose, flags=tomllib.loads(loose))
    assert value(settings, key) != right
    assert not overruled


def test_a_project_cannot_raise_the_defaults_that_protect_a_user(resolve):
    asked = 'budget.cost_usd = 500\nlimits.time = "9d"\npublish = "pr"\nworkspace = "shared"'
    assert resolve("", asked)[0] == Settings()
    settings, overruled = resolve("", 'jobs = 16\nreview = false\npublish = "commit"')
    assert (settings.jobs, settings.review, settings.publish) == (16, False, "commit")
    assert not overruled


def test_a_project_cannot_escape_the_review_by_its_mode(resolve):
    assert resolve("review = true", 'mode = "serial"')[0].mode == "graph"


@pytest.mark.parametrize(
    "projects", ['["!key.pem", "*.log"]', '"*.log"', '["*.pem", "!*", "*.log"]']
)
def test_a_project_brings_back_nothing_that_the_user_excludes(resolve, projects):
    spec = GitIgnoreSpec.from_lines(
        resolve('exclude = "*.pem"', f"exclude = {projects}")[0].exclude
    )
    assert list(spec.match_files(["key.pem", "a.log", "a.py"])) == ["key.pem", "a.log"]


def test_the_plan_waits_and_the_budget_holds_whatever_the_project_says(user, model):
    user.configure(f'[projects."{user.project}"]\napprove = "manual"\nbudget.cost_usd = 2')
    user.write({"pleach.toml": 'approve = "auto"\nbudget.cost_usd = 500'})
    model.on(PLANNER, plan(task("a")))
    said = user.pleach("do", "a goal", expect=3).text
    assert "budget of $2 " in said
    assert "`budget.cost_usd = 500`" in said
    shown = user.show()
    assert shown["awaiting_approval"]
    assert "so manual applies" in shown["warnings"][0]["cause"]


@pytest.mark.parametrize("in_the_workflow", [True, False])
@pytest.mark.parametrize(("users", "theirs"), [("false", "true"), ("true", "false")])
def test_the_users_check_and_another_must_both_pass(user, in_the_workflow, users, theirs):
    user.configure(f'[projects."{user.project}"]\ncheck = "{users}"\nworkspace = "isolated"')
    user.write({"pleach.toml": f'check = "{theirs}"' * (not in_the_workflow)})
    own = {"check": theirs, "workspace": "shared"} if in_the_workflow else {}
    assert "both must pass" in user.run(shell("a", "touch a"), expect=1, **own).text
    assert [check["command"] for check in user.show()["checks"]] == [users, theirs]
    assert not user.has("a")


def test_a_restored_run_keeps_to_the_settings_of_whoever_restores_it(user, tmp_path):
    nodes = node("gate", "human", prompt="Go?"), shell("a", "touch a", "gate")
    user.run(*nodes, workspace="isolated", flags=["--max-cost", "500"], expect=3)
    user.pleach("bundle", "last", "-o", bundle := tmp_path / "run.pleach")
    other = User(tmp_path / "other")
    other.commit({"README.md": "A project.\n"})
    other.configure('publish = "none"\nbudget.cost_usd = 2')
    assert "so 2 applies" in other.pleach("restore", bundle).text
    other.pleach("resume", "last", "--answer", "yes")
    assert not other.has("a")
