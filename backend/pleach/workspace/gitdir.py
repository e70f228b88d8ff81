"""The private Git directory that a step sees as `.git`.

Pleach fills it before a step starts and never reads it again, since the step can write to it.
"""

from collections.abc import Callable
from pathlib import Path

from pleach.engine.events import Snapshot
from pleach.workspace.git import Git
from pleach.workspace.project import Project
from pleach_sandbox.folders import remove_tree

_CONFIG = """\
[core]
\trepositoryformatversion = 0
\tfilemode = true
[user]
\tname = Pleach
\temail = pleach@localhost
[gc]
\tauto = 0
"""
# Snapshots hold the bytes on disk, so Git inside must not convert them either.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding\n"


def borrowed_objects(project: Project) -> list[Path]:
    """The object folders that a step reads: Pleach's, then the user's for their history."""
    folders = [project.objects.folder / "objects"]
    users = project.git_dir and project.git_dir / "objects"
    # Objects that are themselves borrowed lie somewhere that the sandbox cannot see.
    if users and not (users / "info" / "alternates").exists():
        folders.append(users)
    return folders


def prepare(
    project: Project,
    folder: Path,
    source: Snapshot,
    base: Snapshot,
    seen_at: Callable[[Path], Path],
) -> None:
    """`seen_at` says where a step will find each of the borrowed object folders."""
    draft = folder.with_suffix(".draft")
    remove_tree(draft)
    borrowed = borrowed_objects(project)
    files = {
        "HEAD": "ref: refs/heads/pleach\n",
        "config": _CONFIG,
        "info/attributes": _ATTRIBUTES,
        "objects/info/alternates": "".join(f"{path}\n" for path in borrowed),
        "refs/heads/pleach": f"{source.commit}\n",
    }
    for name, content in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_text(content, errors="surrogateescape")
    (draft / "info" / "exclude").write_bytes(project.ignore_rules)

    git = Git.private(draft)
    git.run("read-tree", source.commit)
    # The base has no parent, so that it needs none of the user's objects. A graft gives `git log`
    # and `git blame` the user's history all the same, and they do without it if it fails.
    if project.git_dir and len(borrowed) > 1 and (head := project.head()):
        if (shallow := project.git_dir / "shallow").exists():
            (draft / "shallow").write_bytes(shallow.read_bytes())
        git.attempt("replace", "--graft", base.commit, head)
    inside = "".join(f"{seen_at(path)}\n" for path in borrowed)
    (draft / "objects/info/alternates").write_text(inside, errors="surrogateescape")
    draft.rename(folder)
