"""A user's project, with the objects and layers that Pleach keeps for it."""

import glob
import os
from functools import cached_property
from pathlib import Path

from pleach.engine.events import Snapshot
from pleach.settings.folders import is_repository
from pleach.workspace.git import Git
from pleach.workspace.layers import Layers
from pleach.workspace.objects import Objects
from pleach.workspace.paths import ALWAYS_IGNORED
from pleach.workspace.stack import Stack


class Project:
    def __init__(self, root: Path, store: Path, exclude: tuple[str, ...] = ()) -> None:
        self.root = root
        self.store = store
        self.exclude = exclude
        self.publication_lock = store / "publication.lock"
        self.layers = Layers(store / "layers")
        self.git = Git.of_user(root) if is_repository(root) else None

    @cached_property
    def objects(self) -> Objects:
        return Objects(self.store / "objects.git")

    def stack(self, snapshot: Snapshot) -> Stack:
        return self.layers.stack(snapshot.layer)

    def scratch(self, name: str) -> Path:
        return self.store / "scratch" / name

    def head(self) -> str | None:
        """The user's checked-out commit, if they have one."""
        found = self.git and self.git.line(
            "rev-parse", "-q", "--verify", "HEAD^{commit}", ok=(0, 1)
        )
        return found or None

    @cached_property
    def git_dir(self) -> Path | None:
        """Where the user's objects are: not inside the project, if it is a linked worktree."""
        found = self.git and self.git.line(
            "rev-parse", "--path-format=absolute", "--git-common-dir"
        )
        return Path(found) if found else None

    @cached_property
    def ignore_rules(self) -> bytes:
        """The rules that hold besides those in `.gitignore` files, weakest first."""
        git = self.git or Git.of_user(Path("/"))
        usual = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
        configured = git.line("config", "--type=path", "core.excludesFile", ok=(0, 1))
        files = [self.root / configured if configured else usual]
        if self.git_dir:
            files.append(self.git_dir / "info" / "exclude")
        rules = [file.read_bytes() for file in files if os.access(file, os.R_OK) and file.is_file()]
        return b"\n".join([*map(os.fsencode, self._default_rules()), *rules, b""])

    def _default_rules(self) -> list[str]:
        """Less any `node_modules` that the project tracks, as it may a test's fixtures."""
        listing = ("ls-files", "-z", "--cached", "--ignored", "--exclude=node_modules/")
        paths = self.git.fields(*listing) if self.git else []
        tracked = {path.rpartition("node_modules/")[0] for path in paths}
        return [*ALWAYS_IGNORED, *(f"!/{glob.escape(top)}node_modules/" for top in sorted(tracked))]
