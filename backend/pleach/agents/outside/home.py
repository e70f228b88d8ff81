"""The folder that an outside agent has to itself for one turn of work.

It is kept apart from every run, so that no fork or bundle can take along a sign-in that the user
has shared with it. Only its session comes out again, masked.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from filelock import FileLock, Timeout

from pleach.agents.outside import sessions
from pleach.agents.outside.auth.config_files import secrets_in
from pleach.agents.outside.auth.sign_in import SignIn
from pleach.settings import folders
from pleach.settings.redactor import Redactor
from pleach.workspace.files.step_folder import StepFolder
from pleach_sandbox.folders import remove_tree

_DAYS_TO_BE_RESUMED = 7
_MOST_BYTES = 1_000_000


class Home:
    """An outside agent's temporary home folder, which is filled for a turn and then cleared."""

    def __init__(self, folder: Path, redact: Redactor) -> None:
        self.folder = folder
        """Only `files`, within it, is in the step's reach."""
        self.files = StepFolder(folder / "home")
        self._redact = redact
        self._shared: list[str] = []

    def furnish(self, sign_in: SignIn) -> None:
        self.files.root.mkdir(parents=True, mode=0o700)
        for usual in sign_in.program.folders.values():
            (self.files.root / usual).mkdir(parents=True, exist_ok=True)
        for name, content in sign_in.files().items():
            self.files.write(name, content)
        self._shared = list(sign_in.program.sign_in) if sign_in.shared else []

    def learn_secrets(self) -> None:
        """Masks what its sign-in holds now, since an agent with a real one may have renewed it."""
        for name in self._shared:
            self._redact.add(secrets_in(name, self.files.read(name, _MOST_BYTES)))

    def strip(self) -> None:
        """Removes all but its session and the bookmark of that."""
        bookmark, everything = sessions.bookmark_in(self.folder), StepFolder(self.folder)
        paths = (f"{self.files.root.name}/{path}" for path in (bookmark.paths if bookmark else ()))
        wanted = (sessions.BOOKMARK, *paths)
        for name in everything.names(("",)):
            if not name.startswith(wanted):
                everything.remove(name)

    def clear(self, kept: Path) -> None:
        self.learn_secrets()
        if bookmark := sessions.bookmark_in(self.folder):
            sessions.keep(self.files, bookmark, kept, self._redact)
        remove_tree(self.folder)


@contextmanager
def home_for(kept: Path, redact: Redactor) -> Iterator[Home]:
    """Empty at first. On leaving, the session in it goes to `kept`, however the turn has ended."""
    _homes().mkdir(parents=True, exist_ok=True, mode=0o700)
    settle_abandoned()
    folder = _homes() / sha256(os.fsencode(kept)).hexdigest()[:16]
    with _lock_of(folder):
        home = Home(folder, redact)
        home.clear(kept)
        try:
            yield home
        finally:
            home.clear(kept)
            # Not during a sweep, which could then lock a file that guards nothing.
            with _lock_of(_homes() / "sweep"), suppress(OSError):
                folder.with_suffix(".lock").unlink()


def settle_abandoned() -> None:
    """Of killed processes' homes, leaves only the sessions, which their own nodes will mask."""
    for folder in filter(Path.is_dir, _homes().glob("*")):
        with (
            suppress(Timeout, OSError),
            _lock_of(_homes() / "sweep"),
            _lock_of(folder).acquire(blocking=False),
        ):
            age = time.time() - folder.stat().st_mtime
            Home(folder, Redactor(())).strip()
            if age > _DAYS_TO_BE_RESUMED * 24 * 3600:
                remove_tree(folder)
                folder.with_suffix(".lock").unlink()


def _homes() -> Path:
    return folders.home() / "agents"


def _lock_of(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))
