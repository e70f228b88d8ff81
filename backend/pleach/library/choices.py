"""The keyword arguments of every function that starts a run or carries one on."""

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from pleach.config.options import Options, given, tuning
from pleach.engine.events import PublishMode
from pleach.errors import suggest
from pleach.library.build import Build
from pleach.library.events import Event
from pleach.projects.handle import ProjectHandle
from pleach.settings.sources import merged

if TYPE_CHECKING:
    from pydantic_ai.models import Model


class Going(TypedDict, total=False):
    """The keywords for carrying a run on. Each means what the flag of the same name does."""

    model: "str | Model | None"
    agent: str
    check: str
    publish: PublishMode
    jobs: int
    max_cost: float
    max_tokens: int
    max_steps: int
    deadline: str | float
    yes: bool
    mirrors: Sequence[str]
    settings: Mapping[str, Any]
    """Any others, in the shape of `config.toml`."""
    on_event: Callable[[Event], object]
    until: Callable[[Any], object]
    """Is given the state after each step, and pauses the run by returning true."""


class Starting(Going, total=False):
    """The keywords for starting a run, which include those for carrying one on."""

    project: str | os.PathLike[str]
    approve: Literal["auto", "manual"]
    workspace: Literal["isolated", "shared"]
    memory: bool
    user: str | None


def handle_for(project: str | os.PathLike[str] = ".") -> ProjectHandle:
    return ProjectHandle(Path(project).expanduser())


def require_known(choices: Mapping[str, Any], known: type) -> None:
    for name in choices.keys() - known.__annotations__.keys():
        raise TypeError(f"there is no option `{name}`: {suggest(name, known.__annotations__)}")


def require_name(option: str, name: object) -> str | None:
    """Refuses an empty name, which is likely a mistake and would put different people together."""
    if name is None or (isinstance(name, str) and name):
        return name
    raise TypeError(f"`{option}` is {name!r:.60}: give a string that is not empty, or None")


def options_from(choices: Mapping[str, Any], known: type, build: Build) -> Options:
    require_known(choices, known)
    user = require_name("user", choices.get("user"))
    model, memory = choices.get("model"), choices.get("memory")
    tuned = ("agent", "jobs", "max_cost", "max_tokens", "max_steps", "deadline")
    mirrors = choices.get("mirrors")
    settings = {
        **tuning(model and build.model(model), **{name: choices.get(name) for name in tuned}),
        **{name: choices.get(name) for name in ("check", "publish", "approve", "workspace")},
        "mirrors": [mirrors] if isinstance(mirrors, str) else mirrors and list(mirrors),
        "memory": None if memory is None else {"enabled": memory},
    }
    # An object is there to stand in for every model, as in a test.
    outranks = None if model is None or isinstance(model, str) else True
    return Options(
        merged(dict(choices.get("settings", {})), given(settings)),
        yes=choices.get("yes", False),
        has_program=True,
        asked=given({"user": user, "model_outranks_nodes": outranks}),
    )
