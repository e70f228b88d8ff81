"""The private Git directory that a step sees as `.git`.

Pleach fills it before a step starts and never reads it again, since the step can write to it.
"""

import glob
import os
from pathlib import Path

from pleach.engine.events import Snapshot
from pleach.workspace.git import Git
from pleach.workspace.interface import Site
from pleach.workspace.objects import NO_CONVERSIONS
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


def borrowed_objects(site: Site) -> dict[Path, Path]:
    """The object folders that a step reads, by where it finds them: Pleach's, then the user's."""
    folders = [site.project.objects.folder / "objects", *site.project.history]
    return {site.seen_at(path, f"objects-{n}"): path for n, path in enumerate(folders)}


def prepare(site: Site, folder: Path, source: Snapshot) -> None:
    project, base = site.project, site.base
    assert base is not None
    draft = folder.with_suffix(".draft")
    remove_tree(draft)
    borrowed = borrowed_objects(site)
    files = {
        "HEAD": "ref: refs/heads/pleach\n",
        "config": _CONFIG,
        "info/attributes": NO_CONVERSIONS,
        "objects/info/alternates": "".join(f"{path}\n" for path in borrowed.values()),
        "refs/heads/pleach": f"{source.commit}\n",
    }
    for name, content in files.items():
        (draft / name).parent.mkdir(parents=True, exist_ok=True)
        (draft / name).write_bytes(os.fsencode(content))
    in_place = "".join(f"/{glob.escape(path)}\n" for path in project.stack(source).in_place)
    (draft / "info" / "exclude").write_bytes(project.ignore_rules + os.fsencode(in_place))

    git = Git.private(draft)
    git.run("read-tree", source.commit)
    # The base has no parent, so that it needs none of the user's objects. A graft gives `git log`
    # and `git blame` the user's history all the same, and they do without it if it fails.
    if project.git_dir and len(borrowed) > 1 and (head := project.head()):
        if (shallow := project.git_dir / "shallow").exists():
            (draft / "shallow").write_bytes(shallow.read_bytes())
        git.attempt("replace", "--graft", base.commit, head)
    inside = "".join(f"{path}\n" for path in borrowed)
    (draft / "objects/info/alternates").write_bytes(os.fsencode(inside))
    draft.rename(folder)
