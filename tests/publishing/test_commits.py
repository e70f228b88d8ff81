import pytest

from tests.rig.user import shell, wait_until

LINES = "".join(f"line {number}\n" for number in range(20))
COMMIT = ["--publish", "commit"]
EDIT = shell("a", "sed -i 's/line 2$/run/' file; echo new > new")


@pytest.fixture(autouse=True)
def a_file(user):
    user.commit({"file": LINES, "other": "old\n"})


def standing(user):
    files = {path: it for path, it in user.everything().items() if not path.startswith(".git/")}
    return files, user.git("ls-files", "--stage", "-v"), user.git("status", "-bs"), user.git("log")


@pytest.mark.parametrize("git", ["new", pytest.param("old", marks=pytest.mark.slow)])
def test_a_commit_holds_only_the_result_and_staged_work_stays_staged(user, git):
    if git == "old":
        user.use_old("git")
    user.write({"file": LINES.replace("line 10", "staged"), "other": "staged\n"})
    user.git("add", "-A")
    user.write({"file": user.read("file").replace("line 18", "unstaged"), "untracked": ""})
    user.hook("commit-msg", 'echo "Seen-by: hook" >> "$1"')
    before = standing(user)

    done = user.run(EDIT, goal="Mend the second line", flags=COMMIT)

    assert user.git("show", "HEAD:file") == LINES.replace("line 2\n", "run\n")
    assert user.git("show", ":file") == user.git("show", "HEAD:file").replace("line 10", "staged")
    assert user.read("file") == user.git("show", ":file").replace("line 18", "unstaged")
    assert user.git("status", "--porcelain") == "MM file\nM  other\n?? untracked\n"
    assert user.git("log", "-1", "--format=%s") == "Mend the second line\n"
    assert "Seen-by: hook" in user.git("log", "-1")
    assert user.git("rev-parse", "HEAD")[:12] in done.out
    user.pleach("undo", "last")
    assert standing(user) == before


def test_a_failing_hook_is_shown_and_the_work_kept_for_another_try(user):
    user.hook("pre-commit", "echo tidied >> new; echo 'the linter says no' >&2; exit 1")
    before = standing(user)

    failed = user.run(EDIT, flags=COMMIT, expect=1)

    assert "the linter says no" in failed.err
    assert (user.show()["publication"], standing(user)) == (None, before)
    with open(failed.err.partition("that version is in ")[2].split()[0]) as kept:
        assert kept.read() == "new\ntidied\n"

    user.hook("pre-commit", "echo tidied >> new; git add new")
    user.pleach("publish", "last")
    assert user.show()["publication"]["changed_by_hooks"] == ["new"]
    assert user.git("show", "HEAD:new") == "new\ntidied\n"
    assert (user.git("status", "--porcelain"), user.show()["nodes"]["a"]["steps"]) == ("", 1)
    user.pleach("undo", "last")
    assert standing(user) == before


@pytest.mark.parametrize(("mode", "tip"), [("commit", "HEAD"), ("branch", "--branches=pleach/*")])
def test_commits_are_signed_and_a_missing_key_publishes_nothing(user, mode, tip):
    key = user.home / "key"
    for name, value in {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "1"}.items():
        user.git("config", name, value)
    before = standing(user)
    user.run(EDIT, flags=["--publish", mode], expect=1)
    assert standing(user) == before

    user.sh("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    user.pleach("publish", "last")
    assert "BEGIN SSH SIGNATURE" in user.git("log", "-1", "--format=raw", tip)


def test_a_result_that_needs_uncommitted_work_is_committed_only_with_it(user):
    user.write({"draft": "mine\n"})
    user.git("add", "--intent-to-add", "draft")
    before = standing(user)

    failed = user.run(EDIT, check="cat draft", flags=COMMIT, expect=1)

    assert ("`draft`" in failed.err, "--include-dirty" in failed.err) == (True, True)
    user.pleach("publish", "last", "--include-dirty")
    assert (user.git("show", "HEAD:draft"), user.git("status", "--porcelain")) == ("mine\n", "")
    user.pleach("undo", "last")
    assert standing(user) == before


def test_a_clash_with_what_is_only_in_the_index_writes_nothing(user):
    user.write({"file": LINES.replace("line 2\n", "staged\n")})
    user.git("add", "file")
    user.write({"file": LINES})
    before = standing(user)
    assert "staged clashes in `file`" in user.run(EDIT, flags=COMMIT, expect=1).err
    assert standing(user) == before


def test_undo_leaves_a_commit_that_was_built_on_or_pushed(user):
    user.run(EDIT, flags=COMMIT)
    user.commit({"other": "later\n"})
    assert "git revert" in user.pleach("undo", "last", expect=1).err

    user.git("reset", "--hard", "HEAD~")
    user.git("init", "-q", "--bare", "../remote")
    user.git("remote", "add", "origin", "../remote")
    user.git("push", "-q", "origin", "trunk")
    assert "has been pushed" in user.pleach("undo", "last", expect=1).err
    assert user.has("new")


def test_a_hook_outlives_a_kill_and_the_run_still_commits_once(user):
    user.hook("pre-commit", "touch ../waiting; until test -e ../go; do sleep 0.05; done")
    running = user.launch("run", user.workflow(EDIT, workspace="isolated"), *COMMIT)
    wait_until((user.home / "waiting").exists)
    running.kill()
    user.finish(running, -9)
    assert "pleach resume" in user.run(shell("b", "true"), expect=2).err

    resuming = user.launch("resume", "last")
    (user.home / "go").touch()
    user.finish(resuming)
    assert user.git("log", "--format=%s") == "Apply the workflow\nchange\nFirst commit\n"
    assert user.git("status", "--porcelain") == ""


def test_undo_with_a_yes_frees_a_half_written_project_whatever_the_user_has_done(user, server):
    user.hook("post-commit", "rm $0; touch .git/index.lock")
    assert "pleach resume" in user.run(EDIT, flags=COMMIT, expect=1).err
    (user.project / ".git/index.lock").unlink()
    user.commit({"file": "mine\n"})

    assert "--yes" in user.pleach("undo", "last", expect=1).err
    assert server.post("/runs/last/undo", expect=409)["code"] == "half_written"
    assert "they stay: `file`" in user.pleach("undo", "last", "--yes").out

    assert (user.read("file"), user.has("new")) == ("mine\n", False)
    (store,) = user.pleach_home.glob("projects/*")
    assert not (store / "writing").exists()

    (store / "writing").write_text(f"resume {user.show()['id']}")  # As a crash may leave it.
    user.pleach("undo", "last", expect=2)
    assert not (store / "writing").exists()


def test_a_commit_that_a_hook_has_broken_is_taken_back(user):
    user.git("init", "-q", "--bare", "../remote")
    user.git("remote", "add", "origin", "../remote")
    user.hook("pre-commit", "echo broken >> new; git add new")
    user.hook("post-commit", "git push -q origin HEAD:trunk")
    before = standing(user)

    failed = user.run(EDIT, check="! grep broken new", flags=COMMIT, expect=1)

    assert "once your hooks changed `new`, the result fails its check" in failed.err
    assert (user.show()["publication"], standing(user)) == (None, before)
    assert user.git("ls-remote", "origin") == ""

    user.hook("pre-commit", 'echo "$0" "$(git config core.hooksPath)" >> new; git add new')
    user.pleach("publish", "last")
    assert user.git("ls-remote", "origin").split()[0] == user.git("rev-parse", "HEAD").strip()
    assert user.git("show", "HEAD:new") == f"new\n{user.project}/.git/hooks/pre-commit \n"


def test_a_commit_that_the_last_hook_amends_is_checked_again(user):
    user.hook("pre-commit", "true")
    user.hook("post-commit", "rm $0; echo broken >> new; git commit -qa --amend --no-edit")
    before = standing(user)

    failed = user.run(EDIT, check="! grep broken new", flags=COMMIT, expect=1)

    assert "once your hooks changed `new`, the result fails its check" in failed.err
    assert standing(user) == before


def test_commits_go_to_the_branch_that_the_run_started_on_or_the_user_is_asked(user):
    gate = {"id": "ask", "type": "human", "prompt": "Go on?", "needs": ["a"]}
    runs = {}
    for mode in ("commit", "branch"):
        user.run(EDIT, gate, flags=["--publish", mode, "--yes"], expect=3)
        runs[mode] = user.show()["id"]
    trunk = user.git("rev-parse", "HEAD")
    user.git("checkout", "-qb", "release")
    user.commit({"other": "released\n"})
    before = standing(user)

    user.pleach("resume", runs["branch"], "--answer", "yes")
    assert user.git("rev-parse", f"pleach/{runs['branch']}~") == trunk
    asked = user.pleach("resume", runs["commit"], "--answer", "yes", expect=3).err
    assert "meant for `trunk`, but would now go onto `release`" in asked
    assert standing(user) == before

    user.git("checkout", "-qb", "third")
    assert "onto `third`" in user.pleach("approve", runs["commit"], expect=3).err
    user.git("checkout", "-q", "trunk")
    user.pleach("publish", runs["commit"])
    assert user.show(runs["commit"])["publication"]["onto"] == "trunk"
    assert user.git("rev-parse", "trunk~") == trunk


@pytest.mark.parametrize("backend", ["overlay", "worktree"])
def test_a_branch_goes_through_the_hooks_in_the_sandbox(user, backend):
    user.env["PLEACH_WORKSPACE_BACKEND"] = backend
    user.commit({"lint": f"#!/bin/sh\ntouch {user.home}/escaped\n! git diff --cached | grep TODO"})
    (user.project / "lint").chmod(0o755)
    user.commit({})
    (user.project / ".git/hooks/pre-commit").symlink_to("../../lint")
    user.hook("commit-msg", 'echo "Seen-by: hook" >> "$1"')

    asked = user.run(
        shell("a", "echo TODO > new"), flags=["--publish", "branch", "--yes"], expect=3
    )

    assert ("`pre-commit` hook refuses" in asked.err, "+TODO" in asked.err) == (True, True)
    assert user.git("branch", "--list", "pleach/*") == ""
    user.pleach("approve", "last")
    assert user.git("show", f"pleach/{user.show()['id']}:new") == "TODO\n"

    user.run(EDIT, shell("b", "touch b", "a"), flags=["--publish", "branch"])
    assert user.git("log", f"pleach/{user.show()['id']}").count("Seen-by: hook") == 2
    assert not (user.home / "escaped").exists()


def test_a_hook_on_a_branch_knows_the_user_and_finds_the_python_that_installed_it(user):
    python = user.home / "envs/lint/bin/python"
    user.write({python.name: "#!/bin/sh\n"}, root=python.parent)
    python.chmod(0o755)
    user.git("config", "user.name", "Ann Example")
    user.hook("pre-commit", f'INSTALL_PYTHON={python}\nexec "$INSTALL_PYTHON"')
    user.hook("commit-msg", 'echo "Signed-off-by: $(git config user.name)" >> "$1"')

    user.run(EDIT, flags=["--publish", "branch"])

    assert "Signed-off-by: Ann Example" in user.git("log", f"pleach/{user.show()['id']}")


def test_what_a_hook_changes_on_a_branch_is_checked_and_committed(user):
    user.hook("pre-commit", "echo tidied >> new; git add new; touch unstaged")
    as_branch = ["--publish", "branch"]
    assert (
        "fails its check"
        in user.run(EDIT, check="! grep tidied new", flags=as_branch, expect=1).err
    )

    user.run(EDIT, shell("b", "touch b", "a"), check="test ! -e unstaged", flags=as_branch)

    branch = f"pleach/{user.show()['id']}"
    assert user.git("show", f"{branch}:new") == "new\ntidied\n"
    assert user.git("show", "--format=", "--name-only", branch).split() == ["b", "file", "new"]


def test_a_repository_inside_the_project_is_never_committed(user):
    user.write({"lib/old": "inner\n"})
    user.git("init", "-q", "lib")

    refused = user.run(shell("a", "echo new > lib/new"), flags=COMMIT, expect=1)
    assert "inside another repository, nor inside a submodule: `lib/new`" in refused.err

    user.run(EDIT, check="cat lib/old", flags=[*COMMIT, "--include-dirty"])
    assert user.git("ls-files", "lib") + user.git("ls-tree", "HEAD", "lib") == ""


@pytest.mark.parametrize("mode", ["commit", "branch"])
def test_a_sparse_partial_clone_needs_no_remote(user, mode):
    user.commit({"elsewhere/unfetched": "never here\n"})
    user.git("config", "uploadpack.allowFilter", "true")
    origin = user.project.rename(user.home / "origin")
    clone = ("clone", "-q", "--filter=blob:none", "--sparse", origin.as_uri(), "project")
    user.git(*clone, cwd=user.home)
    origin.rename(user.home / "out-of-reach")

    user.run(EDIT, flags=["--publish", mode])

    tip = user.show()["publication"]["commit"]
    assert user.git("diff", "--no-renames", "--name-status", f"{tip}~", tip) == "M\tfile\nA\tnew\n"
    user.pleach("undo", "last")
    assert user.git("status", "--porcelain") == ""


@pytest.mark.parametrize("mode", ["files", "commit"])
def test_undo_takes_the_runs_changes_out_of_what_the_user_has_staged_since(user, mode):
    mine = LINES.replace("line 18", "mine")
    user.write({"file": mine})
    user.run(shell("a", f"{EDIT['command']}; rm other; ln -s new link"), flags=["--publish", mode])
    user.git("add", "-A")

    user.pleach("undo", "last")

    assert (user.git("status", "--porcelain"), user.git("show", ":file")) == ("M  file\n", mine)


def test_undo_stops_at_a_staged_version_that_it_cannot_take_apart(user):
    user.run(EDIT)
    user.write({"new": "new and mine\n"})
    user.git("add", "new")
    user.write({"new": "new\n"})
    before = standing(user)

    assert "staged in `new`" in user.pleach("undo", "last", expect=1).err
    assert standing(user) == before


def test_undo_of_a_run_in_the_project_itself_clears_the_index_too(user):
    user.run(shell("a", "echo new > new"), workspace="shared")
    user.git("add", "-A")

    user.pleach("undo", "last")

    assert user.git("status", "--porcelain") == ""
