"""A systemd user timer, and the service that it starts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from pleach.errors import InputError
from pleach.extras.automation.timers.job import Job
from pleach.extras.automation.timers.programs import call, require
from pleach.store.blobs import write_whole

_SYSTEMCTL = ("systemctl", "--user")


def units(job: Job, calendar: Sequence[str]) -> dict[Path, str]:
    program, *arguments = job.argv
    # In an argument, `$` would name a variable. It does not in the program's path, or in a value.
    words = [_quoted(program), *(_quoted(each.replace("$", "$$")) for each in arguments)]
    service = [
        "[Unit]",
        f"Description=Pleach workflow ({job.name})",
        "",
        "[Service]",
        "Type=oneshot",
        *(f"Environment={_quoted(f'{name}={value}')}" for name, value in job.env.items()),
        f"ExecStart={' '.join(words)}",
        "# The run waits for a person.",
        "SuccessExitStatus=3",
    ]
    timer = [
        "[Unit]",
        f"Description=Schedule of a Pleach workflow ({job.name})",
        "",
        "[Timer]",
        *(f"OnCalendar={event}" for event in calendar),
        "AccuracySec=1s",
        "Persistent=true",
        "",
        "[Install]",
        "WantedBy=timers.target",
    ]
    texts = ("\n".join([*lines, ""]) for lines in (service, timer))
    return dict(zip(_paths(job.name), texts, strict=True))


def install(name: str, files: Mapping[Path, str]) -> None:
    """If systemd refuses them, the units are left as they were."""
    cause = "there is no systemd user session here"
    hint = "use --crontab, or the workflow's `triggers` with `pleach enable`"
    require(*_SYSTEMCTL, "show-environment", cause=cause, hint=hint)
    before = {path: path.read_bytes() for path in files if path.exists()}
    for path, text in files.items():
        write_whole(path, text.encode())
    timer = f"{name}.timer"
    try:
        # Restarted, since one that is already active would keep to its old times.
        for step in (("daemon-reload",), ("enable", timer), ("restart", timer)):
            require(*_SYSTEMCTL, *step, cause="systemd refused the timer", hint="use --crontab")
    except InputError:
        if not before:
            call(*_SYSTEMCTL, "disable", timer)
        for path in files:
            write_whole(path, before[path]) if path in before else path.unlink()
        call(*_SYSTEMCTL, "daemon-reload")
        raise


def remove(name: str) -> bool:
    """Stops a job's timer and removes its units. False if there were none."""
    if not any(path.exists() for path in _paths(name)):
        return False
    timer = f"{name}.timer"
    hint = "run this in a session of the user who installed it"
    require(*_SYSTEMCTL, "disable", "--now", timer, cause=f"cannot stop {timer}", hint=hint)
    # Or a later timer of this name would make up for all the time in between.
    call(*_SYSTEMCTL, "clean", "--what=state", timer)
    for path in _paths(name):
        path.unlink(missing_ok=True)
    call(*_SYSTEMCTL, "daemon-reload")
    return True


def _paths(name: str) -> list[Path]:
    config = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return [config / "systemd/user" / f"{name}.{kind}" for kind in ("service", "timer")]


def _quoted(word: str) -> str:
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'
