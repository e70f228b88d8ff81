"""Runs of workflow files and of goals, and runs that exist already."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Unpack, overload

from pleach.config.options import given
from pleach.errors import InputError
from pleach.graph.state import Values
from pleach.library.build import Build
from pleach.library.choices import Starting, handle_for, options_from
from pleach.library.in_process import blocking, host
from pleach.library.introspection.state_class import S
from pleach.library.result import Result
from pleach.library.runnable import Runnable
from pleach.projects.workflows import compile_file
from pleach.runs import start
from pleach.steps.program import stop_if_importing

File = str | os.PathLike[str]
Mode = Literal["graph", "serial", "auto"]


def run(
    file: File, text: str = "", inputs: Mapping[str, Any] | None = None, **choices: Unpack[Starting]
) -> Result[Values]:
    """Runs a workflow file, until it finishes, fails, pauses or waits for a person."""
    stop_if_importing()
    return blocking(arun(file, text, inputs, **choices))


async def arun(
    file: File, text: str = "", inputs: Mapping[str, Any] | None = None, **choices: Unpack[Starting]
) -> Result[Values]:
    stop_if_importing()
    if isinstance(file, Runnable):
        raise TypeError(f"`{file.name}` is no file: call its own `run`")
    path, build, handle = Path(file), Build(), handle_for(choices.get("project", "."))
    path = path if path.exists() or not (handle.root / path).exists() else handle.root / path
    options = options_from(choices, Starting, build)
    opening = start.from_file(handle, path, compile_file(path), text, inputs or {}, options)
    return Result(handle, await host(handle, opening, build.program, dict, choices), build, dict)


def do(
    goal: str, *, mode: Mode | None = None, review: bool | None = None, **choices: Unpack[Starting]
) -> Result[Values]:
    """Plans a goal, carries it out, checks the result and publishes it."""
    stop_if_importing()
    return blocking(ado(goal, mode=mode, review=review, **choices))


async def ado(
    goal: str, *, mode: Mode | None = None, review: bool | None = None, **choices: Unpack[Starting]
) -> Result[Values]:
    stop_if_importing()
    build, handle = Build(), handle_for(choices.get("project", "."))
    options = options_from(choices, Starting, build)
    options.settings.update(given({"mode": mode, "review": review}))
    opening = start.from_goal(handle, goal, options)
    return Result(handle, await host(handle, opening, build.program, dict, choices), build, dict)


@overload
def load(run: str = "last", *, project: File = ".") -> Result[Values]: ...
@overload
def load(run: str = "last", *, project: File = ".", graph: Runnable[S]) -> Result[S]: ...
def load(run: str = "last", *, project: File = ".", graph: Any = None) -> Result[Any]:
    """Any run of the project. With the graph that it is of, its state has that graph's type."""
    handle = handle_for(project).with_runs()
    found = handle.run(run)
    if graph is None:
        return Result(handle, found, None, dict)
    script, build = found.request.script, graph._built()
    if script is None or script.name != graph.name:
        cause = f"run {found.id} is not of `{graph.name}`"
        raise InputError(cause, f"it is of {script.name if script else found.request.title!r}")
    if missing := script.sources.keys() - build.program.handlers:
        cause = f"`{graph.name}` no longer has `{min(missing)}`, which run {found.id} uses"
        raise InputError(cause, "put it back, or start a new run")
    return Result(handle, found, build, graph._typed)
