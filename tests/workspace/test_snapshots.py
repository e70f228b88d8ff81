import random

import pytest

from pleach.workspace import layers
from pleach.workspace.commands import detect_setup, detect_tests
from pleach.workspace.join import join

LISTING = "find . -path ./.git -prune -o -type f -print | sort | xargs grep -H ''"
PLACES = ["a", "dir", "dir/b", "dir/sub", "dir/sub/c", "new", "new/x", "build/o", "x.log", ":odd *"]
EDITS = [
    "rm -rf {0}; mkdir -p $(dirname {0}); echo $RANDOM > {0}",
    "rm -rf {0}",
    "rm -rf {0}; mkdir -p {0}; echo $RANDOM > {0}/inner",
    "rm -rf {0}; ln -s /etc {0}",
    "test -f {0} && chmod +x {0}",
    "test -f {0} && echo more >> {0}",
    "touch -ch {0}",
    "test -f {0} && mv -T {0} {1}",
]


@pytest.mark.parametrize("seed", range(12))
def test_a_snapshot_is_what_git_add_would_make(steps, seed):
    chance, snapshot = random.Random(seed), steps.base()
    for _ in range(3):
        edits = [
            chance.choice(EDITS).format(*(f"'./{place}'" for place in chance.sample(PLACES, 2)))
            for _ in range(5)
        ]
        script = f"({'; '.join(edits)}) 2>/dev/null; git add -A && git write-tree"
        expected, snapshot = steps.run(snapshot, script)
        assert steps.project.objects.tree(snapshot.commit) == expected.strip()


def test_an_ignored_file_stays_out_of_history_when_a_step_stops_ignoring_it(steps, stranger):
    stranger.write({".env": "secret"})
    snapshot = steps.after(steps.base(), "rm .gitignore; echo more >> .env")
    assert steps.tracked(snapshot) == ["a", "dir/b", "dir/sub/c"]


def test_a_steps_git_settings_and_links_have_no_effect_on_the_host(steps, stranger):
    stranger.write({"private": "*"}, stranger.home)
    planted = stranger.home / "ran"
    command = (
        f"git config core.fsmonitor 'touch {planted}'; git init -q nested; touch nested/file;"
        f"git -C nested config core.fsmonitor 'touch {planted}';"
        f"ln -s {stranger.home}/private nested/.gitignore;"
        "mkdir shut; touch shut/in; chmod 0 shut/in shut"
    )
    snapshot = steps.after(steps.base(), command)
    assert {"nested/file", "nested/.gitignore", "shut/in"} <= set(steps.tracked(snapshot))
    assert not planted.exists()


def test_a_join_merges_tracked_files_and_combines_ignored_ones(steps, stranger):
    stranger.write({"build/old": "old\n", "build/kept": "kept\n"})
    base = steps.base()
    ours = steps.after(
        base, "touch a; echo new > dir/sub/new; echo ours > ours.log; echo B > dir/b"
    )
    theirs = steps.after(base, "echo A > a; mv dir/b moved; rm build/old; echo theirs > build/new")

    joined = join(steps.project, ours, theirs)

    assert joined.conflicts == []
    assert [
        line for line in steps.output(joined.snapshot, LISTING).split() if "ignore" not in line
    ] == [
        *("./a:A", "./build/kept:kept", "./build/new:theirs", "./dir/sub/c:c"),
        *("./dir/sub/new:new", "./moved:B", "./ours.log:ours"),
    ]
    assert steps.output(joined.snapshot, "git status --porcelain; git log -1 --format=%P") == (
        f"{ours.commit} {theirs.commit}\n"
    )


def test_a_folder_goes_with_its_last_file_in_a_join(steps):
    base = steps.base()
    joined = join(steps.project, steps.after(base, "echo 1 > a"), steps.after(base, "rm -r dir"))
    assert steps.output(joined.snapshot, "ls") == "a\n"


def test_a_dependency_folder_that_both_sides_changed_is_taken_whole_from_one(steps):
    base = steps.base()
    sides = [steps.after(base, f"mkdir node_modules; touch node_modules/{n}") for n in "xy"]
    joined = join(steps.project, *sides)
    assert joined.dependencies == ["node_modules"]
    assert steps.output(joined.snapshot, "ls node_modules") == "x\n"


def test_a_deep_chain_is_flattened_and_shows_the_same_files(steps, monkeypatch):
    monkeypatch.setattr(layers, "MAX_DEPTH", 3)
    snapshot = steps.base()
    for command in (
        "rm -r dir",
        "mkdir dir; echo 1 > dir/n",
        "rm a",
        "echo 2 > x.log",
        "echo 3 > z",
    ):
        expected, snapshot = steps.run(snapshot, f"{command}; {LISTING}")
        assert steps.output(snapshot, LISTING) == expected
        assert len(steps.project.stack(snapshot).layers) <= 3


def test_the_base_has_force_added_files_and_those_of_nested_repositories(steps, stranger):
    stranger.write({"kept.log": "", "nested/.gitignore": "skipped\n", "nested/skipped": ""})
    stranger.git("add", "-f", "kept.log")
    stranger.git("init", "-q", "nested")
    assert steps.tracked(steps.base())[-2:] == ["kept.log", "nested/.gitignore"]


@pytest.mark.parametrize(
    ("files", "tests", "setup"),
    [
        ({}, [], None),
        ({"test_a.py": "import unittest"}, ["python3 -m unittest"], None),
        ({"tests/test_a.py": "import unittest"}, ["python3 -m unittest discover -s tests"], None),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, [], None),
        ({"Makefile": "test:\n\ttrue", "go.mod": ""}, ["make test"], None),
        (
            {
                "server/pyproject.toml": "",
                "server/uv.lock": "",
                "server/tests/test_a.py": "",
                "web/package.json": '{"scripts": {"test": "vitest"}}',
                "web/yarn.lock": "",
                "examples/demo/Cargo.toml": "",
            },
            ["(cd ./server && uv run python -m pytest -q)", "(cd ./web && yarn test)"],
            "(cd ./server && uv sync --inexact) && (cd ./web && yarn install)",
        ),
    ],
)
def test_a_projects_commands_are_detected(steps, stranger, files, tests, setup):
    stranger.write(files)
    base = steps.base()
    assert (detect_tests(steps.project, base), detect_setup(steps.project, base)) == (tests, setup)


def test_a_file_that_the_run_made_is_tracked_once_a_step_stops_ignoring_it(steps):
    made = steps.after(steps.base(), "mkdir build; touch build/made")
    assert "build/made" in steps.tracked(steps.after(made, "sed -i /build/d .gitignore"))


def test_a_node_modules_that_the_project_tracks_is_not_ignored(steps, stranger):
    stranger.commit({"fixture/node_modules/old": ""})
    moved = steps.after(
        steps.base(), "mv fixture/node_modules/{old,new}; mkdir node_modules; touch node_modules/x"
    )
    assert steps.tracked(moved)[-1] == "fixture/node_modules/new"


def test_a_join_keeps_permissions_and_empty_folders_and_follows_merge_attributes(steps, stranger):
    stranger.commit({".gitattributes": "a merge=union\n"})
    base = steps.base()
    ours = steps.after(base, "echo ours >> a")
    theirs = steps.after(base, "echo theirs >> a; mkdir empty; (umask 077; touch key)")
    joined = join(steps.project, ours, theirs).snapshot
    assert steps.output(joined, "cat a; stat -c %a key; ls empty") == "a\nours\ntheirs\n600\n"
