"""Puts an export together in memory, so that a refusal leaves nothing behind, then writes it."""

import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from string import Template

from pleach.config.requirements import require_handlers
from pleach.config.unattended import prerequisites_of
from pleach.errors import InputError, listed
from pleach.extras.export import settings
from pleach.extras.export.project_files import gather
from pleach.extras.export.requirements import distributions_of, requirements
from pleach.extras.export.secrets import refuse_secrets, without_literal_keys
from pleach.extras.export.wheel import own_wheel
from pleach.graph.reach import reach_of
from pleach.graph.schema.connectors import CONNECTORS
from pleach.graph.schema.nodes import ConnectorNode
from pleach.graph.schema.workflow import Graph
from pleach.projects.handle import ProjectHandle
from pleach.projects.workflows import compile_file
from pleach.settings.folders import PROJECT_FILE, home
from pleach_sandbox.folders import remove_tree

_CONFIG = "home/config.toml"
_IGNORED = f".env\n.venv\nhome/*\n!{_CONFIG}\n".encode()


@dataclass(frozen=True)
class Exported:
    """The folder that an export was written to, with what it holds and what was left out."""

    folder: Path
    files: list[str]
    left_out: dict[str, str]
    notes: list[str]


def export(
    handle: ProjectHandle,
    file: Path,
    out: Path,
    included: Sequence[Path] = (),
    docker: bool = False,
    replace: bool = False,
    env_file: str | None = None,
) -> Exported:
    file, out = file.resolve(), out.resolve()
    graph = compile_file(file).graph
    _require_room(out, replace, file)
    require_handlers(reach_of(graph, file.parent), handle.root)
    needed = prerequisites_of(handle, file, graph, env_file)
    found = gather(handle.root, file, graph, needed.config.settings, included, out)
    files = {f"project/{name}": path.read_bytes() for name, path in found.files.items()}
    # Without one, a folder above the export could pass for its project.
    files.setdefault(f"project/{PROJECT_FILE}", b"")
    variables, notes = dict(needed.variables), settings.notes_on(needed, str(handle.root))
    for name in found.workflows:
        files[f"project/{name}"], keys = without_literal_keys(found.files[name])
        variables |= {key: f"The key for {provider}" for key, provider in keys.items()}
        notes += [f"In {name}, a key that was written out is now secret://{key}." for key in keys]
    signing = [trigger.secret_name for trigger in graph.triggers if trigger.secret_name]
    variables |= dict.fromkeys(signing, "What signs a webhook's deliveries")
    files[_CONFIG] = settings.settings_for(needed).encode()

    needed.config.redact.add(needed.config.env.get(name, "") for name in (*signing, "PLEACH_TOKEN"))
    with suppress(OSError, ValueError):
        needed.config.redact.add([(home() / "token").read_text().strip()])
    refuse_secrets(
        files, needed.config.redact, [_CONFIG, *(f"project/{n}" for n in found.workflows)]
    )

    wheel, packed = own_wheel()
    packages, unknown = distributions_of(found.modules)
    if unknown:
        notes.append(f"Nothing here provides {listed(unknown)}. Add them to requirements.txt.")
    if agents := reach_of(graph).agents:
        notes.append(f"Install {listed(dict.fromkeys(agents))} where it runs, and sign in there.")
    if graph.has_coding_tasks:
        notes.append("Its tasks work on `project/`. Give run.py `-C DIR` for another project.")
    python = "{}.{}".format(*sys.version_info)
    example = "".join(f"# {why}\n{name}=\n" for name, why in variables.items())
    files |= {
        wheel: packed,
        "requirements.txt": requirements(wheel, _extras(graph), packages).encode(),
        "run.py": _filled("run.py", python=python, workflow=repr(found.workflows[0])),
        ".env.example": f"# Copy this to home/.env, and fill it in.\n{example}".encode(),
        ".gitignore": _IGNORED,
    }
    if docker:
        image = re.sub(r"[^a-z0-9]+", "-", file.stem.lower()).strip("-") or "workflow"
        files["Dockerfile"] = _filled("Dockerfile", image=image, python=python, wheel=wheel)
        files[".dockerignore"] = _IGNORED
    programs = {f"project/{n}" for n, path in found.files.items() if path.stat().st_mode & 0o100}
    _write(out, files, {"run.py", *programs})
    return Exported(out, sorted(files), found.left_out, notes)


def _extras(graph: Graph) -> set[str]:
    used = (node.connector for _, node in graph.walk() if isinstance(node, ConnectorNode))
    return {extra for name in used if (extra := CONNECTORS[name].extra)}


def _filled(name: str, **values: str) -> bytes:
    text = (Path(__file__).with_name("files") / f"{name}.txt").read_text(encoding="utf-8")
    return Template(text).substitute(values).encode()


def _require_room(out: Path, replace: bool, file: Path) -> None:
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    is_export = (out / "run.py").exists() and any(out.glob("pleach-*.whl"))
    if not is_export or file.is_relative_to(out):
        raise InputError(f"{out} exists, and cannot be replaced", "name another folder with -o")
    if not replace:
        hint = "name another folder with -o; --force replaces its files, and all of its project/"
        raise InputError(f"{out} exists", hint)


def _write(out: Path, files: Mapping[str, bytes], programs: set[str]) -> None:
    out.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=out.parent, prefix=f".{out.name}-"))
    try:
        for name, data in files.items():
            path = scratch / "new" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
            path.chmod(0o755 if name in programs else 0o644)
        if not out.exists():
            (scratch / "new").rename(out)
            return
        # What is kept never enters the scratch folder, so no failure can take it along.
        fresh = {path.name for path in (scratch / "new").iterdir()} - {"home"}
        for path in [p for p in out.iterdir() if p.name in fresh or p.match("pleach-*.whl")]:
            path.rename(scratch / f"old-{path.name}")
        (out / "home").mkdir(exist_ok=True)
        os.replace(scratch / "new" / _CONFIG, out / _CONFIG)
        for name in fresh:
            (scratch / "new" / name).rename(out / name)
    finally:
        remove_tree(scratch)
