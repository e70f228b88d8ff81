"""A plain copy of the files for each step: how steps stay apart where there is no sandbox."""

import json
import os
import re
import shutil
from pathlib import Path

from pleach.store.blobs import write_whole
from pleach.workspace import gitdir
from pleach.workspace.interface import Site
from pleach.workspace.isolated import IsolatedWorkspace
from pleach.workspace.scan import Signature, scan
from pleach.workspace.stack import LayerWriter, Stack, is_folder
from pleach_sandbox import Workdir
from pleach_sandbox.folders import remove_tree

# A virtualenv's scripts and editable installs name the project's path. Left alone, they would run
# the user's checkout instead of the step's files, and install into the user's virtualenv.
_NAMES_ITS_PLACE = re.compile(
    r"(?P<venv>.+?)/(bin/[^/]+|lib.*/site-packages/([^/]+\.(pth|egg-link)|_+editable[^/]*\.py))"
)


class CopiedWorkspace(IsolatedWorkspace):
    def __init__(self, site: Site) -> None:
        super().__init__(site)
        self._tree = site.scratch / "tree"
        self._manifest = site.scratch / "manifest.json"

    def _workdir(self) -> Workdir:
        if not self._manifest.exists():
            self._lay_out(self._tree, self._below)
            fresh = scan(self._tree)
            fresh.settle()
            write_whole(self._manifest, json.dumps(fresh.entries).encode())
        return Workdir(self._tree)

    def _trial_workdir(self) -> Workdir:
        tree = self.site.scratch / "trial"
        self._lay_out(tree, self._view())
        return Workdir(tree)

    def _lay_out(self, tree: Path, view: Stack) -> None:
        remove_tree(tree)
        tree.mkdir()
        writer = LayerWriter(tree, view)
        for path, found in view.differences(Stack([])):
            if is_folder(found):
                writer.folder(path)
            elif found:
                writer.copy(path, found.path)
                _repoint(tree, path, view, self.site.project.root, tree)
        gitdir.prepare(self.site.project, tree / ".git", self._source, self._base, lambda at: at)

    def _written(self) -> Path:
        project = self.site.project
        _, writer = project.layers.begin(self._below, self.site.name)
        if not self._manifest.exists():
            return writer.root
        saved = json.loads(self._manifest.read_bytes())
        now, view = scan(self._tree), Stack([self._tree])
        changed, gone = now.differences({path: Signature(*saved[path]) for path in saved})
        for path in changed:
            if now.entries[path].is_folder:
                writer.folder(path, now.entries[path].mode)
            else:
                writer.copy(path, self._tree / path)
                _repoint(writer.root, path, view, self._tree, project.root)
        for path in gone:
            writer.remove(path)
        return writer.root


def _repoint(root: Path, path: str, view: Stack, old: Path, new: Path) -> None:
    file, match = root / path, _NAMES_ITS_PLACE.fullmatch(path)
    if not match or file.is_symlink() or not view.find(f"{match['venv']}/pyvenv.cfg"):
        return
    content = file.read_bytes()
    if b"\0" not in content:
        place = re.escape(os.fsencode(old)) + rb"(?![\w.-])"
        draft = file.with_name(f"{file.name}.draft")
        draft.write_bytes(re.sub(place, lambda _: os.fsencode(new), content))
        shutil.copymode(file, draft)
        draft.replace(file)
