"""Runs Git's plumbing, in the user's repository or in one of Pleach's own."""

import os
import re
import shutil
import subprocess
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from pleach.errors import InputError, PleachError
from pleach.store.fsync import sync_changed

OLDEST_VERSION = (2, 25)
# In seconds. An editor locks the index for a moment whenever it sees files change.
_LOCK_PAUSES = (0.05, 0.1, 0.25, 0.6)

# Git sets these for its hooks, and they would point every command at some other repository.
# With each is how to ask `rev-parse` for its proper value.
REDIRECTS = {
    "GIT_DIR": ("--absolute-git-dir",),
    "GIT_WORK_TREE": ("--show-toplevel",),
    "GIT_INDEX_FILE": ("--git-path", "index"),
    "GIT_COMMON_DIR": ("--git-common-dir",),
    "GIT_OBJECT_DIRECTORY": ("--git-path", "objects"),
}


@dataclass(frozen=True)
class Git:
    """A way to call `git` in one folder, with a fixed environment and options."""

    folder: Path
    env: Mapping[str, str] = field(repr=False)
    options: tuple[str, ...] = ()

    @classmethod
    def of_user(cls, project: Path) -> "Git":
        """With the user's configuration, and never refreshing their index behind their back."""
        env = {name: value for name, value in os.environ.items() if name not in REDIRECTS}
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0"}
        # By default Git syncs no loose object, ref or index before it gives that its name.
        return cls(project, env, ("-c", "core.fsync=all"))

    @classmethod
    def private(cls, git_dir: Path, work_tree: Path | None = None) -> "Git":
        """With nobody's configuration, so no hook, filter or driver can run."""
        env = {
            "PATH": os.environ.get("PATH", os.defpath),
            "SYSTEMROOT": os.environ.get("SYSTEMROOT", ""),  # Windows starts nothing without it.
            "GIT_DIR": str(git_dir),
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_NOSYSTEM": "1",
            "LC_ALL": "C",
        }
        return cls(work_tree or git_dir, env | ({"GIT_WORK_TREE": "."} if work_tree else {}))

    def is_set(self, option: str, default: bool = False) -> bool:
        return (self.line("config", "--bool", option, ok=(0, 1)) or str(default).lower()) == "true"

    def with_env(self, **more: str) -> "Git":
        return Git(self.folder, {**self.env, **more}, self.options)

    def attempt(self, *args: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(
            ["git", "-c", "core.fsmonitor=", *self.options, *args],
            cwd=self.folder,
            env=self.env,
            input=stdin,
            capture_output=True,
            start_new_session=True,  # Ctrl-C must not turn an orderly stop into a failure.
        )

    def run(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> bytes:
        done = self.attempt(*args, stdin=stdin)
        for pause in _LOCK_PAUSES:
            if done.returncode in ok or b"index.lock" not in done.stderr:
                break
            time.sleep(pause)
            done = self.attempt(*args, stdin=stdin)
        if done.returncode not in ok:
            said = done.stderr.decode(errors="replace").strip()
            raise PleachError(f"Git failed in {self.folder}: {said}", "mend that, and try again")
        return done.stdout

    def line(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).removesuffix("\n")

    def fields(self, *args: str, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.run(*args, stdin=stdin, ok=ok)).split("\0")[:-1]


def with_identity(git: Git) -> Git:
    if git.attempt("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT").returncode == 0:
        return git
    stand_in = {"NAME": "Pleach", "EMAIL": "pleach@localhost"}
    names = {
        f"GIT_{role}_{key}": stand_in[key] for role in ("AUTHOR", "COMMITTER") for key in stand_in
    }
    return git.with_env(**{name: os.environ.get(name, value) for name, value in names.items()})


def sync_repository(git: Git, since: float) -> None:
    """Git syncs no folder, and nothing at all before 2.36. Nor need a filter or a hook."""
    sync_changed(git.folder / git.line("rev-parse", "--git-common-dir"), since)


def branch_name(ref: str) -> str | None:
    return ref.removeprefix("refs/heads/") if ref != "HEAD" else None


def nul_terminated(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))


@cache
def git_version() -> tuple[int, ...]:
    hint = "install Git 2.25 or later"
    if shutil.which("git") is None:
        raise InputError("Git is not installed", hint)
    said = Git.of_user(Path("/")).line("--version")
    version = tuple(map(int, re.findall(r"\d+", said)[:3]))
    if version < OLDEST_VERSION:
        raise InputError(f"{said} is too old", hint)
    return version
