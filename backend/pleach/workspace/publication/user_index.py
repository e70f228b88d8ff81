"""Keeps the user's index in step with a commit, so that what they had staged stays staged."""

import os
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from pygit2.enums import FileMode

from pleach.errors import PleachError, listed
from pleach.workspace.git.command import Git, nul_terminated
from pleach.workspace.git.objects import Entry

_REGULAR = {FileMode.BLOB, FileMode.BLOB_EXECUTABLE}


@dataclass(frozen=True)
class Restaging:
    """A change to the user's Git index that goes with a commit, and can be reverted."""

    before: dict[str, Entry | None]
    after: dict[str, Entry | None]
    intended: list[str]
    """Those that had been added with `--intent-to-add`, which an entry cannot say."""
    clashes: list[str]
    """Staged changes that do not merge with the commit. They are left as they are."""

    def apply(self, git: Git) -> None:
        _replace(git, self.before, self.after)

    def revert(self, git: Git) -> None:
        _replace(git, self.after, self.before)
        if present := [path for path in self.intended if (git.folder / path).exists()]:
            git.run("--literal-pathspecs", "add", "--intent-to-add", "--force", "--", *present)


def restaging(git: Git, head: str | None, tree: str, takes_all: bool) -> Restaging:
    """For moving from `head` to `tree`. With `takes_all`, that holds the staged work too."""
    old, new, index = entries_of(git, head), entries_of(git, tree), _read(git)[0]
    intended = _intended(git)
    plan = Restaging({}, {}, [], [])
    for path in sorted(old.keys() | new.keys()):
        was, will_be = old.get(path), new.get(path)
        staged = None if path in intended else index.get(path)
        if will_be in (was, staged):
            continue
        if staged != was and not takes_all:
            will_be = was and staged and will_be and _merged(git, was, staged, will_be)
            if will_be is None:
                plan.clashes.append(path)
                continue
        plan.before[path], plan.after[path] = staged, will_be
        if path in intended:
            plan.intended.append(path)
    return plan


def unstaging(
    git: Git,
    head: str | None,
    published: Mapping[str, Path],
    original: Mapping[str, Path],
    *untouched: Mapping[str, Entry | None],
) -> Restaging:
    """For taking the change from `original` to `published` out of what the user has staged.

    Those are copies of files. An entry that is as HEAD or one of `untouched` has it needs nothing.
    """
    index, intended = staged_among(git, published), _intended(git)
    committed, plan = entries_of(git, head), Restaging({}, {}, [], [])
    for path in published:
        staged = None if path in intended else index.get(path)
        if path in intended and not os.path.lexists(original[path]):
            plan.before[path] = plan.after[path] = None
        known = (each[path] for each in untouched if path in each)
        if staged in (committed.get(path), *known):
            continue
        new, old = (_stored_copy(git, path, side[path], staged) for side in (published, original))
        if staged == new:
            plan.before[path], plan.after[path] = staged, old
        elif staged and new and old and (merged := _merged(git, new, staged, old)):
            plan.before[path], plan.after[path] = staged, merged
        elif staged and staged != old:
            plan.clashes.append(path)
    return plan


def staged_among(git: Git, paths: Collection[str]) -> dict[str, Entry]:
    """What the user's index has for `paths`, less those that have conflicts."""
    rows = (line.partition("\t") for line in git.fields("ls-files", "-z", "--stage"))
    found = {path: details.split() for details, _, path in rows if path in paths}
    return {path: Entry(int(mode, 8), id) for path, (mode, id, n) in found.items() if n == "0"}


def stored(git: Git, path: str, data: bytes, mode: int, old: Entry | None, *options: str) -> Entry:
    """A file as the user's repository would hold it, where it now holds `old`."""
    how = "--no-filters" if mode == FileMode.LINK else f"--path={path}"
    if old and {mode, old.mode} == _REGULAR and not git.is_set("core.fileMode", default=True):
        mode = old.mode
    return Entry(mode, git.line("hash-object", *options, "--stdin", how, stdin=data))


def _stored_copy(git: Git, path: str, copy: Path, old: Entry | None) -> Entry | None:
    if copy.is_symlink():
        return stored(git, path, os.fsencode(os.readlink(copy)), FileMode.LINK, old, "-w")
    if not copy.exists():
        return None
    mode = FileMode.BLOB_EXECUTABLE if copy.stat().st_mode & 0o100 else FileMode.BLOB
    return stored(git, path, copy.read_bytes(), mode, old, "-w")


def contains(git: Git, file: Entry | None, before: Entry | None, after: Entry | None) -> bool:
    """Whether `file` has the change from `before` to `after`, perhaps among others."""
    if file and before and after and file not in (before, after):
        return _merged(git, before, file, after) == file
    return file == after


def put_in_index(git: Git, edits: Mapping[str, Entry | None]) -> None:
    no_object = "0" * len(git.line("hash-object", "--stdin"))
    lines = [
        f"{entry.mode:o} {entry.id}\t{path}" if entry else f"0 {no_object}\t{path}"
        for path, entry in edits.items()
    ]
    # Sorted, removals come first, and make room for what replaces them.
    git.run("update-index", "-z", "--index-info", stdin=nul_terminated(sorted(lines)))


def entries_of(git: Git, tree: str | None) -> dict[str, Entry]:
    entries = {}
    for line in git.fields("ls-tree", "-r", "-z", tree) if tree else ():
        details, _, path = line.partition("\t")
        mode, _, id = details.split()
        entries[path] = Entry(int(mode, 8), id)
    return entries


def _merged(git: Git, base: Entry, ours: Entry, theirs: Entry) -> Entry | None:
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("ours", "base", "theirs")]
        for file, entry in zip(files, (ours, base, theirs), strict=True):
            file.write_bytes(git.run("cat-file", "blob", entry.id))
        done = git.attempt("merge-file", "--stdout", *map(str, files))
    if done.returncode != 0:
        return None
    id = git.line("hash-object", "-w", "--no-filters", "--stdin", stdin=done.stdout)
    return Entry(theirs.mode if ours.mode == base.mode else ours.mode, id)


def _read(git: Git) -> tuple[dict[str, Entry], dict[str, str]]:
    """The entries, and the letter that `ls-files -v` gives each."""
    entries, letters, unmerged = {}, {}, []
    for line in git.fields("ls-files", "-z", "--stage", "-v"):
        details, _, path = line.partition("\t")
        letters[path], mode, id, stage = details.split()
        entries[path] = Entry(int(mode, 8), id)
        if stage != "0":
            unmerged.append(path)
    if unmerged:
        cause = f"your index has unresolved conflicts in {listed(dict.fromkeys(unmerged))}"
        raise PleachError(cause, "resolve them, then try again")
    return entries, letters


def _intended(git: Git) -> set[str]:
    """The paths added with `--intent-to-add`: only those are new to a diff from the index."""
    return set(git.fields("diff", "--name-only", "-z", "--no-renames", "--diff-filter=A"))


def _replace(git: Git, old: Mapping[str, Entry | None], new: Mapping[str, Entry | None]) -> None:
    """An entry that the user has staged since is left alone."""
    index, letters = _read(git)
    intended = _intended(git)
    found = {path: None if path in intended else index.get(path) for path in old}
    edits = {path: new[path] for path in old if found[path] == old[path]}
    put_in_index(git, edits)
    for flag, marks in (("--assume-unchanged", ("h", "s")), ("--skip-worktree", ("S", "s"))):
        if marked := [path for path in edits if edits[path] and letters.get(path) in marks]:
            git.run("update-index", flag, "-z", "--stdin", stdin=nul_terminated(marked))
    git.attempt("update-index", "-q", "--refresh")
