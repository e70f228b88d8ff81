"""Branches, remotes and status in the user's own repository, by way of GitPython.

Only GitPython's command layer is used, so Git itself reads the repository. `git.Repo` parses refs
and configuration on its own, and cannot read all that Git can. GitPython is slow to import, and is
loaded by the first command.
"""

import os
import subprocess
import tempfile
from functools import cache
from typing import TYPE_CHECKING

from pleach.libraries import unshadowed
from pleach.workspace.git.command import REDIRECTS, Git, git_version

if TYPE_CHECKING:
    from git import Git as Runner


class Repository:
    """The user's repository, on which their own configuration applies."""

    def __init__(self, git: Git) -> None:
        self._git = _ThroughGitPython(git.folder, git.env, git.options)

    def setting(self, key: str) -> str:
        return self._git.line("config", "--get", key, ok=(0, 1))

    def remotes(self) -> list[str]:
        return self._git.line("remote").splitlines()

    def urls(self, remote: str, pushing: bool) -> list[str]:
        """As Git uses it, then as it is written: `insteadOf` may supply a host, or hide one."""
        keys = ("pushurl", "url") if pushing else ("url",)
        written = (
            self._git.line("config", "--get-all", f"remote.{remote}.{key}", ok=(0, 1))
            for key in keys
        )
        used = self._git.line("remote", "get-url", *["--push"] * pushing, "--", remote)
        return [used, next(filter(None, written), used).partition("\n")[0]]

    def tip_of(self, branch: str) -> str | None:
        verify = ("rev-parse", "-q", "--verify", f"refs/heads/{branch}")
        return self._git.line(*verify, ok=(0, 1)) or None

    def is_checked_out(self, branch: str) -> bool:
        """Here, or in any other worktree."""
        checkouts = self._git.line("worktree", "list", "--porcelain")
        return f"branch refs/heads/{branch}" in checkouts.split("\n")

    def is_merged(self, commit: str) -> bool:
        return self._git.attempt("merge-base", "--is-ancestor", commit, "HEAD").returncode == 0

    def is_pushed(self, commit: str) -> bool:
        return bool(self._git.line("for-each-ref", "--contains", commit, "refs/remotes"))

    def changed_since(self, commit: str) -> list[str]:
        """The tracked files that may differ from it."""
        return self._git.fields("diff-index", "--name-only", "-z", commit, "--")

    def commit_tree(self, tree: str, parent: str | None, message: str, sign: bool) -> str:
        """Makes a commit that no branch has yet, and runs no hook."""
        parents = ("-p", parent) if parent else ()
        return self._git.line("commit-tree", *["-S"] * sign, tree, *parents, stdin=message.encode())

    def move(self, ref: str, old: str | None, new: str | None, reason: str = "") -> None:
        """None is for no such ref. Git refuses if it is not at `old`."""
        logged = ("-m", reason) if reason else ()
        self._git.run("update-ref", *logged, *((ref, new) if new else ("-d", ref)), old or "")


class _ThroughGitPython(Git):
    """Has GitPython run each command, in the environment that it would have had without."""

    def attempt(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        # GitPython would run it in the current folder if it could not enter this one.
        folder = ("-C", str(self.folder.absolute()))
        command = ["git", *folder, "-c", "core.fsmonitor=", *self.options, *args]
        with tempfile.TemporaryFile() as given:
            given.write(stdin)
            given.seek(0)
            status, out, said = _runner()(self.folder).execute(
                command,
                istream=given.fileno(),
                env=self._environment(),
                shell=False,
                with_exceptions=False,
                with_extended_output=True,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
                start_new_session=True,
            )
        return subprocess.CompletedProcess(command, status, out, os.fsencode(said))

    def _environment(self) -> dict[str, str]:
        """GitPython adds this to the process's own and the C locale, and can unset nothing."""
        plain = Git(self.folder, self.env)
        put_right = {
            name: str(self.folder.absolute() / plain.line("rev-parse", *asking))
            for name, asking in REDIRECTS.items()
            if name in os.environ
        }
        return {"LANGUAGE": "", "LC_ALL": "", **put_right, **self.env}


@cache
def _runner() -> "type[Runner]":
    git_version()  # Or a missing Git would be an ImportError.
    if "GIT_PYTHON_GIT_EXECUTABLE" in os.environ:  # The import tries it. Pleach does not use it.
        os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
    with unshadowed("git"):
        from git import Git as Runner

    return Runner
