"""Publishes as a commit: a real `git commit`, through the user's hooks and signing.

It runs on an index of its own, once the journal has written the files, because hooks expect to
find the project as it is being committed.
"""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec
import psutil

from pleach.errors import PleachError, listed
from pleach.store.blobs import write_whole
from pleach.workspace.history import Replay, with_identity, write_trees
from pleach.workspace.project import Project
from pleach.workspace.staging import Restaging, restaging

_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Intent:
    ref: str
    """The branch that is checked out, or `HEAD` if none is."""
    parent: str | None
    tree: str
    message: str
    takes_all: bool
    commit: str | None = None
    staging: Restaging | None = None


def intend(project: Project, replayed: Replay, message: str, include_dirty: bool) -> Intent:
    """Refuses what would stop the commit half way."""
    git = project.users_git
    (tree,) = write_trees(project, replayed, [project.objects.tree(replayed.result.commit)])
    if clashes := restaging(git, replayed.head, tree, include_dirty).clashes:
        cause = f"nothing was written: what you have staged clashes in {listed(clashes)}"
        raise PleachError(cause, "commit or unstage it, then `pleach publish` again")
    if (lock := Path(f"{project.git_path('index')}.lock")).exists():
        cause = f"nothing was written: another Git command holds {lock}"
        raise PleachError(cause, "let it finish, or delete that file, then `pleach publish` again")
    return Intent(_checked_out(project), replayed.head, tree, message, include_dirty)


class Commit:
    """Keeps what it knows in the journal's folder, so that it outlives a crash."""

    def __init__(self, project: Project, folder: Path, first: object) -> None:
        self._project = project
        self._folder = folder
        self._git = with_identity(project.users_git)
        self._apart = self._git.with_env(GIT_INDEX_FILE=str(folder / "commit.index"))
        saved = folder / "commit.json"
        known = json.loads(saved.read_bytes()) if saved.exists() else first
        self.intent = msgspec.convert(known, Intent)

    async def make(self) -> str:
        """Raises if there is no commit, which leaves the user's refs and index as they were."""
        if commit := self.made():
            return commit
        if (_checked_out(self._project), self._project.head()) != (
            self.intent.ref,
            self.intent.parent,
        ):
            raise PleachError("nothing was published: HEAD moved", "`pleach publish` again")
        said = await self._run_git()
        if commit := self.made():
            return commit
        hint = "mend that and `pleach publish` again, or use `--publish files`; the result is kept"
        raise PleachError("nothing was published: `git commit` failed", hint, detail=said)

    def wait(self) -> None:
        """For a `git commit` that has outlived a crash."""
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            pid, created = json.loads((self._folder / "commit.pid").read_bytes())
            process = psutil.Process(pid)
            while process.create_time() == created and process.status() != psutil.STATUS_ZOMBIE:
                with suppress(psutil.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
                    return

    def made(self) -> str | None:
        """It is known by its parent and its tree, since hooks may change the message."""
        intent, git = self.intent, self._git
        if intent.commit or not (self._folder / "commit.log").exists():
            return intent.commit
        span = f"{intent.parent}..{intent.ref}" if intent.parent else intent.ref
        listing = git.line(
            "log", "--no-show-signature", "--format=%H %T %P", span, "--", ok=(0, 128)
        )
        wanted = [self._apart.line("write-tree"), *filter(None, [intent.parent])]
        for commit, *rest in map(str.split, listing.splitlines()):
            if rest == wanted:
                staging = restaging(git, intent.parent, commit, intent.takes_all)
                self.intent = replace(intent, commit=commit, staging=staging)
                write_whole(self._folder / "commit.json", json.dumps(asdict(self.intent)).encode())
                return commit
        return None

    def changed_by_hooks(self) -> list[str]:
        trees = self.intent.tree, str(self.intent.commit)
        return self._git.fields("diff-tree", "-r", "-z", "--name-only", *trees)

    def restage(self) -> None:
        assert self.intent.staging is not None
        self.intent.staging.apply(self._git)

    def refuse_if_built_on(self) -> None:
        intent, commit = self.intent, str(self.intent.commit)
        hint = f"`git revert {commit[:12]}` takes it back with another commit"
        if _checked_out(self._project) != intent.ref:
            name = intent.ref.removeprefix("refs/heads/")
            raise PleachError(f"the run committed to `{name}`, which is not checked out", hint)
        if self._project.head() not in (commit, intent.parent):
            raise PleachError("HEAD has moved since the run's commit", hint)
        if self._git.line("for-each-ref", "--contains", commit, "refs/remotes"):
            raise PleachError("the run's commit has been pushed", hint)

    def take_back(self) -> None:
        intent = self.intent
        assert intent.commit and intent.staging  # noqa: PT018
        intent.staging.revert(self._git)
        if self._project.head() == intent.commit:
            move = (intent.ref, intent.parent) if intent.parent else ("-d", intent.ref)
            self._git.run("update-ref", "-m", "pleach: undo", *move, intent.commit)

    async def _run_git(self) -> str:
        folder = self._folder
        for stale in (*folder.glob("commit.log"), *folder.glob("commit.index*")):
            stale.unlink()
        # From the user's, for its file times and its sparse bits, which save hashing every file.
        with suppress(FileNotFoundError):
            shutil.copy2(self._project.git_path("index"), folder / "commit.index")
        self._apart.run("read-tree", "-i", "--reset", self.intent.tree)
        write_whole(folder / "commit.txt", self.intent.message.encode())
        # A hook may have stashed the user's work, so it is never killed, not even by a crash.
        with (folder / "commit.log").open("wb") as log:
            process = subprocess.Popen(
                ["git", "commit", "--quiet", "--cleanup=whitespace", f"--file={folder}/commit.txt"],
                cwd=self._project.root,
                env=self._apart.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        known_as = [process.pid, psutil.Process(process.pid).create_time()]
        write_whole(folder / "commit.pid", json.dumps(known_as).encode())
        try:
            while process.poll() is None:
                await asyncio.sleep(_POLL_SECONDS)
        except asyncio.CancelledError:
            if sys.platform != "win32":
                os.killpg(process.pid, signal.SIGINT)  # As Ctrl-C would, which hooks expect.
            process.wait()
            raise
        return (folder / "commit.log").read_text(errors="replace")


def _checked_out(project: Project) -> str:
    return project.users_git.line("symbolic-ref", "-q", "HEAD", ok=(0, 1)) or "HEAD"
