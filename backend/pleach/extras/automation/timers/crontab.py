"""Schedules a workflow as one line in the user's crontab."""

import shlex
import shutil
from pathlib import Path

from pleach.errors import InputError
from pleach.extras.automation.timers.job import Job
from pleach.extras.automation.timers.programs import call, require
from pleach.settings.folders import home

_LONGEST = 990
"""Debian's cron refuses a command of about 1,000 bytes, and others cut it short."""
_OTHERWISE = "install cron, or leave out --crontab for a systemd timer"


def log_of(job: Job) -> Path:
    return home() / f"{job.name}.log"


def line_for(job: Job, times: str) -> str:
    home().mkdir(parents=True, exist_ok=True, mode=0o700)  # The shell opens the log first.
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in job.env.items())
    command = f"{variables} {shlex.join(job.argv)} > {shlex.quote(str(log_of(job)))} 2>&1"
    if "\\" in command:
        hint = "leave it out, or use a systemd timer"
        raise InputError("crons differ over a backslash, and this command has one", hint)
    # To cron, a bare `%` ends the command.
    command = command.replace("%", "\\%") + _mark(job.name)
    if len(command.encode()) > _LONGEST:
        hint = "run this with a shorter PATH or shorter inputs, or use a systemd timer"
        raise InputError(f"the command is longer than cron's {_LONGEST} bytes", hint)
    return f"{times} {command}"


def install(name: str, line: str) -> None:
    lines = _read()
    own = [index for index, each in enumerate(lines) if each.endswith(_mark(name))]
    others = [each for index, each in enumerate(lines) if index not in own]
    others.insert(own[0] if own else len(others), line)
    _write(others)


def remove(name: str) -> bool:
    """Removes a job's line. False if there was none."""
    lines = _read() if shutil.which("crontab") else []
    others = [each for each in lines if not each.endswith(_mark(name))]
    if others != lines:
        _write(others)
    return others != lines


def _mark(name: str) -> str:
    return f" # {name}"


def _read() -> list[str]:
    succeeded, said = call("crontab", "-l")
    if succeeded:
        return said.removesuffix("\n").split("\n") if said else []
    # Any other failure, taken for an empty table, would wipe the user's own lines.
    if "no crontab for" in said or "No such file" in said:
        return []
    raise InputError("cannot read your crontab", _OTHERWISE, detail=said)


def _write(lines: list[str]) -> None:
    table = "".join(f"{each}\n" for each in lines)
    require("crontab", "-", stdin=table, cause="cron refused the table", hint=_OTHERWISE)
