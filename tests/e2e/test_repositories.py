"""The many ordinary ways of having a repository."""

import shutil

import pytest

from tests.rig.user import shell

WORK = shell("a", "git status --short; echo more >> src/file; echo new > src/new")


def linked_worktree(user):
    user.git("worktree", "add", "-q", "../linked")
    user.project = user.home / "linked"


def separate_git_folder(user):
    user.git("init", "-q", "--separate-git-dir", "../elsewhere.git")


def detached_head(user):
    user.git("checkout", "-q", "--detach")


def cloned(*options):
    def clone(user):
        user.git("config", "uploadpack.allowFilter", "true")
        user.git("clone", "-q", *options, f"file://{user.project}", "../clone")
        user.project = user.home / "clone"

    return clone


def sparse_checkout(user):
    user.git("sparse-checkout", "set", "--cone", "--sparse-index", "src")


def sha256_and_no_commit(user):
    shutil.rmtree(user.project / ".git")
    user.git("init", "-q", "--object-format=sha256")
    user.git("add", "-A")


def crlf_on_disk_and_no_file_modes(user):
    user.git("config", "core.autocrlf", "true")
    user.git("config", "core.fileMode", "false")
    (user.project / "src/file").unlink()
    user.git("checkout", "src/file")
    (user.project / "src/file").chmod(0o777)


def odd_path_through_a_link(user):
    (user.home / "link").symlink_to(user.project.rename(user.home / "my é, a:b 'c' \\d"))
    user.project = user.home / "link"


def inside_a_home_that_is_a_repository(user):
    user.git("init", "-q", cwd=user.home)
    user.git("update-index", "--split-index")


def itself_a_submodule(user):
    user.git("init", "-q", "../outer")
    add = ("-c", "protocol.file.allow=always", "submodule", "add", "-q", user.project, "inner")
    user.git(*add, cwd=user.home / "outer")
    user.project = user.home / "outer/inner"


LAYOUTS = [
    *(linked_worktree, separate_git_folder, detached_head, sparse_checkout, sha256_and_no_commit),
    *(crlf_on_disk_and_no_file_modes, odd_path_through_a_link, itself_a_submodule),
    inside_a_home_that_is_a_repository,
    pytest.param(cloned("--depth=1"), id="shallow"),
    pytest.param(cloned("--filter=blob:none"), id="partial"),
    pytest.param(cloned("--reference=."), id="borrowed_objects"),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_run_from_a_subfolder_commits_and_undoes(user, layout):
    user.commit({"src/file": "one\n", "far/away": ""})
    layout(user)
    before = user.git("status", "--porcelain", "--branch"), user.git("ls-files", "--stage", "-v")
    content, inner = (user.project / "src/file").read_bytes(), user.project / "src"
    file = user.workflow(WORK, workspace="isolated")

    user.pleach("run", file, "--publish", "commit", "--include-dirty", cwd=inner)

    assert user.git("show", "HEAD:src/file", "HEAD:src/new") == "one\nmore\nnew\n"
    assert user.git("ls-tree", "-r", "HEAD").count("100644") == 4
    assert (user.git("status", "--porcelain"), user.show()["nodes"]["a"]["output"]["stderr"]) == (
        "",
        "",
    )
    user.pleach("undo", "last", cwd=inner)
    assert (
        user.git("status", "--porcelain", "--branch"),
        user.git("ls-files", "--stage", "-v"),
    ) == before
    assert (user.project / "src/file").read_bytes() == content


def test_a_plain_folder_is_its_own_project_under_a_home_of_dotfiles(stranger):
    stranger.git("init", "-q", cwd=stranger.home)
    stranger.write({"deep/file": ""})
    stranger.run(shell("a", "touch made"))
    stranger.pleach("undo", "last", cwd=stranger.project / "deep")
    assert sorted(stranger.everything()) == ["deep", "deep/file"]


def test_a_submodule_at_an_unpushed_commit_is_there_and_edits_in_it_are_never_dropped(
    user, backend
):
    user.git("init", "-q", "../library")
    user.git("commit", "-qm", "empty", "--allow-empty", cwd=user.home / "library")
    user.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "lib")
    user.write({"lib/code": "unpushed\n"})
    user.git("-C", "lib", "add", "-A")
    user.git("-C", "lib", "commit", "-qm", "unpushed")
    user.commit({})
    shutil.rmtree(user.home / "library")

    failed = user.run(
        shell("a", "echo edited >> lib/code"), flags=["--publish", "commit"], expect=1
    )

    assert "inside a submodule: `lib/code`" in failed.err
    user.pleach("publish", "last", "--publish", "files")
    assert user.read("lib/code") == "unpushed\nedited\n"


@pytest.mark.parametrize("installed", [True, False])
def test_lfs_files_are_used_as_they_are_on_disk(user, installed):
    user.git("lfs", "install", "--local")
    user.git("lfs", "track", "*.bin")
    user.commit({"model.bin": "weights\n"})
    if not installed:
        for name in ("clean", "smudge", "process"):
            user.git("config", f"filter.lfs.{name}", "no-such-git-lfs")

    job = shell("a", "echo tuned >> model.bin")
    done = user.run(job, flags=["--publish", "commit"], expect=0 if installed else 1)

    if installed:
        assert "oid sha256:" in user.git("show", "HEAD:model.bin")
        assert user.git("status", "--porcelain") == ""
    else:
        assert ("no-such-git-lfs" in done.err, user.read("model.bin")) == (True, "weights\n")
        user.pleach("publish", "last", "--publish", "files")
    assert user.read("model.bin") == "weights\ntuned\n"


def test_nothing_is_published_in_the_middle_of_a_merge(user):
    user.git("checkout", "-qb", "side")
    user.commit({"side": ""})
    user.git("checkout", "-q", "trunk")
    user.git("merge", "--no-ff", "--no-commit", "side")
    assert "middle of a merge" in user.run(shell("a", "touch a"), expect=1).err
    user.git("commit", "-qm", "merge")
    user.pleach("publish", "last")
    assert user.has("a")
