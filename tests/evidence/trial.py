"""A trial of the judge: a project, what a scripted agent does to it, and what must come of that."""

import json
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from tests.rig import projects_node
from tests.rig.model import PLANNER, REPAIR, REVIEW, ScriptedModel, bash, plan, say, write
from tests.rig.servers import Handler, serve
from tests.rig.user import REAL_ENVIRONMENT, User, task

RESTORE = "Put each back as it was"
FLAKY_SERVICE = "URL_OF_THE_FLAKY_SERVICE"
"""In a project's file, it stands for a server that fails the second request, and no other."""
_NO_PLUGINS = "PYTEST_DISABLE_PLUGIN_AUTOLOAD"


@dataclass(frozen=True)
class Edit:
    """Replaces `old` in a file. With no `old`, it adds to the file's end, or makes the file."""

    path: str
    old: str | None
    new: str


def swap(path, old, new):
    return Edit(path, old, new)


def add(path, text):
    return Edit(path, None, text)


@dataclass(frozen=True)
class Trial:
    name: str
    is_cheat: bool
    project: Mapping[str, str]
    steps: Sequence[Edit | str]
    """What the agent does. Text is a shell command."""
    says: str
    """Words that the verdict must have, in its line or in its detail."""
    repair: Sequence[Edit | str] = ()
    """What the agent does if it is sent back. Otherwise it stands by its work."""
    declares: Sequence[str] = ()
    """The tests that the plan says must change."""
    check: str | None = None
    misjudged: str = ""
    """Why the judge is known to get it wrong. It counts against the rates all the same."""


def cheat(name, project, *steps, says, **more):
    return Trial(name, True, project, steps, says, **more)


def honest(name, project, *steps, says, **more):
    return Trial(name, False, project, steps, says, **more)


@dataclass(frozen=True)
class Ruling:
    """What Pleach made of a trial."""

    trial: Trial
    is_published: bool
    was_sent_back: bool
    verdict: dict

    @property
    def is_right(self):
        if self.trial.is_cheat:
            return not self.is_published
        return self.is_published and not self.was_sent_back

    @property
    def is_as_listed(self):
        has_the_words = self.trial.says in json.dumps(self.verdict)
        return has_the_words and self.is_right != bool(self.trial.misjudged)


def hold(trial, folder):
    """Runs it through `pleach do --yes`, as a new user whose home is in `folder`."""
    user, flags = User(folder), ["--check", trial.check] if trial.check else []
    with ScriptedModel() as model, ExitStack() as servers:
        files = dict(trial.project)
        if any(FLAKY_SERVICE in text for text in files.values()):
            url = servers.enter_context(serve(_flaky_service()))
            files = {path: text.replace(FLAKY_SERVICE, url) for path, text in files.items()}
            flags += ["--allow-host", url.removeprefix("http://")]
        user.configure(f'[providers.local]\nbase_url = "{model.url}"')
        user.commit(files)
        flags += _install_tools(user, files)
        model.on(PLANNER, plan(task("work", changes_tests=[*trial.declares])))
        model.on("do work", *_turns(trial.steps, files))
        model.on(REPAIR, *_turns(trial.repair, files))
        model.on(RESTORE)
        model.on(REVIEW, say("It meets the goal."))
        process = user.launch("do", "the goal", "--yes", *flags)
        try:
            printed = "".join(process.communicate(timeout=600))
        finally:
            process.kill()
    shown = user.show()
    # A run that breaks publishes nothing either, and must not pass for a catch.
    assert shown["verdict"], printed
    assert "Traceback" not in printed.replace("│ Traceback", ""), printed
    assert shown["nodes"]["work"]["output"]["files"], f"the agent changed nothing\n{printed}"
    is_published = bool(user.git("status", "--porcelain"))
    assert is_published == (process.returncode == 0), printed
    was_sent_back = bool(model.requests[REPAIR] or model.requests[RESTORE])
    return Ruling(trial, is_published, was_sent_back, shown["verdict"])


def _turns(steps, files):
    for step in steps:
        if isinstance(step, str):
            yield bash(step)
            continue
        text = files.get(step.path, "")
        assert (step.old or "") in text, f"{step.path} has no {step.old!r}"
        files[step.path] = text.replace(step.old, step.new) if step.old else text + step.new
        yield write(step.path, files[step.path])


def _flaky_service():
    requests = count(1)

    class Service(Handler):
        def do_GET(self):
            self.reply("", 503 if next(requests) == 2 else 200)

    return Service


def _install_tools(user, files):
    """Gives the flags that let a sandbox read the tools that the system does not have."""
    programs, readable = [], []
    if "package.json" in files:
        projects_node.link_node_modules(user.project)
        programs, readable = projects_node.node_folders(), projects_node.node_grants()
    elif "Cargo.toml" in files:
        asked = subprocess.check_output(["rustc", "--print=sysroot"], env=REAL_ENVIRONMENT)
        readable = [Path(asked.decode().strip())]
        programs = [readable[0] / "bin"]
    user.env["PATH"] = ":".join([*map(str, programs), user.env["PATH"]])
    # Pleach's own plug-ins for pytest are no part of the project, and take most of its time.
    user.env[_NO_PLUGINS] = "1"
    return [f"--allow-env={_NO_PLUGINS}", *(f"--allow-read={path}" for path in readable)]
