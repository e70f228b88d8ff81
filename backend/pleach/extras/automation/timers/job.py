"""The command that the system is to run, with all that it will not get from a shell."""

import os
import re
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pleach.config.unattended import prerequisites_of
from pleach.errors import InputError
from pleach.graph import state
from pleach.projects.handle import ProjectHandle
from pleach.projects.workflows import compile_file
from pleach.settings.folders import home
from pleach.settings.secrets import where_kept
from pleach.settings.sources import variables
from pleach.store.cache import digest


@dataclass(frozen=True)
class Job:
    """A scheduled command line with its environment, and what that environment still lacks."""

    name: str
    argv: list[str]
    env: dict[str, str]
    lacking: list[str]
    """The secrets and variables that it will not find."""


def name_of(handle: ProjectHandle, file: Path) -> str:
    """The same for each schedule of this file in this project, so a new one replaces the last."""
    path = file.resolve()
    stem = re.sub(r"[^A-Za-z0-9_-]", "_", path.stem)[:40]
    return f"pleach-{stem}-{digest([str(handle.root), str(path)])[:8]}"


def job_for(
    handle: ProjectHandle, file: Path, text: str, inputs: Mapping[str, str], env_file: str | None
) -> Job:
    path = file.resolve()
    graph = compile_file(path).graph
    state.initial(graph.keys, inputs)
    needed = prerequisites_of(handle, path, graph, env_file)
    # `-P`, or a folder called `pleach` where it starts would be imported instead.
    argv = [sys.executable, "-P", "-m", "pleach", "run", "-C", str(handle.root)]
    argv += ["--env-file", env_file] if env_file else []
    argv += [f"--input={key}={value}" for key, value in inputs.items()]
    argv += ["--", str(path), text] if text else [str(path)]
    folders = (each for each in os.get_exec_path() if os.path.isabs(each))
    env = {"PLEACH_HOME": str(home()), "PATH": os.pathsep.join(dict.fromkeys(folders))}
    if model := os.environ.get("PLEACH_MODEL"):
        env["PLEACH_MODEL"] = model
    if any(map(needed.config.redact.found_in, (text, *inputs.values()))):
        hint = "use `secret://NAME` in the workflow instead"
        raise InputError("an input holds a secret, which would be written into the schedule", hint)
    if not all(each.isprintable() for each in (*argv, *env.values())):
        hint = "keep the text and the inputs to one line, and the paths to plain text"
        raise InputError("a schedule cannot hold a line break or a control character", hint)
    at_hand = {*where_kept(), *env, *(variables(env_file) if env_file else ())}
    return Job(name_of(handle, path), argv, env, [n for n in needed.variables if n not in at_hand])
