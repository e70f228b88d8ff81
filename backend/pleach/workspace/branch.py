"""Publishes as a branch: the nodes' commits, replayed onto the user's HEAD.

Step commits hold the user's uncommitted work, so they are never copied as they are.
"""

import os
import tempfile
from dataclasses import dataclass
from itertools import pairwise

from pygit2.enums import FileMode

from pleach.engine.events import Snapshot
from pleach.errors import PleachError, listed
from pleach.workspace.base import capture
from pleach.workspace.git import Git, nul_terminated
from pleach.workspace.objects import Entry, TreeIndex
from pleach.workspace.paths import folders_of
from pleach.workspace.project import Project
from pleach.workspace.screening import holds_a_secret
from pleach.workspace.snapshot import with_tree

INCLUDE_DIRTY = "commit your work first, or take it along with `pleach publish --include-dirty`"


@dataclass(frozen=True)
class Replay:
    head: str | None
    start: Snapshot
    """HEAD's files, as a checkout would write them."""
    commits: list[tuple[str, str]]
    """A tree and a message for each."""
    result: Snapshot
    dirty: list[str]
    """The user's uncommitted files that the branch leaves out."""


def replay(
    project: Project,
    base: Snapshot,
    result: Snapshot,
    step_commits: list[str],
    squashed_message: str,
    include_dirty: bool,
) -> Replay:
    objects, head, now = project.objects, project.head(), capture(project).snapshot
    committed = _committed(project, head)
    changed = [change.path for change in objects.changes(base.commit, result.commit)]
    if nested := [path for path in changed if _in_submodule(path, committed)]:
        raise PleachError(
            f"a branch cannot hold changes inside a submodule: {listed(nested)}",
            "publish them with `pleach publish --publish files`",
        )
    dirty = _uncommitted(project, head, now, committed, changed)
    start = with_tree(project, now, objects.edited(objects.tree(now.commit), dirty), "HEAD")
    onto = objects.tree((now if include_dirty else start).commit)

    whole = objects.replay(base.commit, result.commit, onto)
    if not whole.clean:
        raise PleachError(
            f"the result does not apply to HEAD, because of {listed(whole.conflicts)}",
            INCLUDE_DIRTY if dirty and not include_dirty else "undo your later changes there",
        )
    commits = _one_by_one(project, step_commits, onto)
    trees = [onto, *(tree for tree, _ in commits)]
    if trees[-1] != whole.tree or _would_leak(project, trees):
        commits = [(whole.tree, squashed_message)]
    if include_dirty and dirty and commits:
        commits.insert(0, (onto, "Work that was not yet committed"))
    replayed = with_tree(project, result, whole.tree, "Replay onto HEAD")
    return Replay(head, start, commits, replayed, [] if include_dirty else sorted(dirty))


def write_commits(project: Project, replayed: Replay) -> str:
    """Writes the commits into the user's repository, through their filters. Returns the last."""
    with tempfile.TemporaryDirectory(dir=project.store) as scratch:
        git = _with_identity(_git(project)).with_env(GIT_INDEX_FILE=f"{scratch}/index")
        git.run("read-tree", replayed.head or "--empty")
        no_object = "0" * len(git.line("hash-object", "--stdin"))
        tip, previous = replayed.head, replayed.start.commit
        for tree, message in replayed.commits:
            changes = project.objects.changes(previous, tree)
            lines = [
                f"{after.mode:o} {_stored(project, git, path, after, '-w').id}\t{path}"
                if after
                else f"0 {no_object}\t{path}"
                for path, _, after in changes
            ]
            # Sorted, removals come first, and make room for what replaces them.
            git.run("update-index", "-z", "--index-info", stdin=nul_terminated(sorted(lines)))
            parents = ("-p", tip) if tip else ()
            tip = git.line("commit-tree", git.line("write-tree"), *parents, stdin=message.encode())
            previous = tree
    assert tip is not None
    return tip


def tip_of(project: Project, name: str) -> str | None:
    return (
        _git(project).line("rev-parse", "-q", "--verify", f"refs/heads/{name}", ok=(0, 1)) or None
    )


def create(project: Project, name: str, tip: str) -> None:
    # The empty old value makes Git refuse a branch that is already there.
    _with_identity(_git(project)).run("update-ref", f"refs/heads/{name}", tip, "")


def delete(project: Project, name: str, tip: str) -> None:
    git, found = _git(project), tip_of(project, name)
    if found is None:
        return
    if found != tip:
        raise PleachError(f"`{name}` has commits that the run did not make", "delete it with Git")
    if f"branch refs/heads/{name}" in git.fields("worktree", "list", "--porcelain", "-z"):
        raise PleachError(f"`{name}` is checked out", "switch to another branch, then undo again")
    git.run("update-ref", "-d", f"refs/heads/{name}", tip)


def _git(project: Project) -> Git:
    assert project.git is not None
    return project.git


def _committed(project: Project, head: str | None) -> dict[str, Entry]:
    committed = {}
    for line in _git(project).fields("ls-tree", "-r", "-z", head) if head else ():
        details, _, path = line.partition("\t")
        mode, _, id = details.split()
        committed[path] = Entry(int(mode, 8), id)
    return committed


def _in_submodule(path: str, committed: dict[str, Entry]) -> bool:
    places = (place for place in (*folders_of(path), path) if place in committed)
    return any(committed[place].mode == FileMode.COMMIT for place in places)


def _uncommitted(
    project: Project,
    head: str | None,
    now: Snapshot,
    committed: dict[str, Entry],
    changed: list[str],
) -> dict[str, Entry | None]:
    """The edits that turn the project as it is into HEAD."""
    git, objects = _git(project), project.objects
    edits: dict[str, Entry | None] = {
        path: None
        for path in objects.files(now.commit)
        if path not in committed and not _in_submodule(path, committed)
    }
    reported = git.fields("diff-index", "--name-only", "-z", head) if head else []
    present = TreeIndex(objects, now.commit)
    # The run's own files are compared too: `--assume-unchanged` hides private edits from Git.
    for path in {*reported, *changed} & committed.keys():
        entry, mine = committed[path], present.get(path) if present.has_file(path) else None
        if entry.mode == FileMode.COMMIT or (mine and _stored(project, git, path, mine) == entry):
            continue
        how = ("blob",) if entry.mode == FileMode.LINK else ("--filters", f"--path={path}")
        edits[path] = objects.add_bytes(git.run("cat-file", *how, entry.id), entry.mode)
    return edits


def _one_by_one(project: Project, step_commits: list[str], onto: str) -> list[tuple[str, str]]:
    objects, commits = project.objects, []
    for commit in step_commits:
        merged = objects.replay(objects.parent(commit), commit, onto)
        if not merged.clean:
            return []
        if merged.tree != onto:
            commits.append((merged.tree, objects.message(commit)))
        onto = merged.tree
    return commits


def _would_leak(project: Project, trees: list[str]) -> bool:
    """Whether history would keep something that the result, which is all a person sees, has not.

    A file that one node made and another removed may be a copy of anything that the user has.
    """
    objects = project.objects
    final = TreeIndex(objects, trees[-1])
    return any(
        not final.has_file(path) or holds_a_secret(objects.read(entry))
        for before, after in pairwise(trees)
        for path, _, entry in objects.changes(before, after)
        if entry and entry != final.get(path)
    )


def _stored(project: Project, git: Git, path: str, entry: Entry, *options: str) -> Entry:
    """A file as the user's repository would hold it."""
    how = "--no-filters" if entry.mode == FileMode.LINK else f"--path={path}"
    data = project.objects.read(entry)
    return Entry(entry.mode, git.line("hash-object", *options, "--stdin", how, stdin=data))


def _with_identity(git: Git) -> Git:
    if git.attempt("-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT").returncode == 0:
        return git
    stand_in = {"NAME": "Pleach", "EMAIL": "pleach@localhost"}
    names = {
        f"GIT_{role}_{key}": stand_in[key] for role in ("AUTHOR", "COMMITTER") for key in stand_in
    }
    return git.with_env(**{name: os.environ.get(name, value) for name, value in names.items()})
