from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pleach.cli.flags import Place, WorkflowFile, values_of
from pleach.cli.run_flags import Inputs
from pleach.errors import InputError, listed

if TYPE_CHECKING:
    from pleach.extras.automation.timers.job import Job


def schedule(
    place: Place,
    file: WorkflowFile,
    text: Annotated[str, Argument(help="Each run's input, which <input.text> stands for.")] = "",
    cron: Annotated[
        str | None, Option(metavar="EXPR", help='When, as in "0 9 * * 1-5" or @daily.')
    ] = None,
    timezone: Annotated[
        str | None, Option(metavar="ZONE", help="For a systemd timer, as in Europe/Paris.")
    ] = None,
    inputs: Inputs = None,
    crontab: Annotated[bool, Option("--crontab", help="Use cron, and not systemd.")] = False,
    install: Annotated[
        bool, Option("--install", help="Install it, and not only print it.")
    ] = False,
    remove: Annotated[bool, Option("--remove", help="Remove what was installed.")] = False,
) -> None:
    """Have systemd or cron run a workflow, with no server."""
    from pleach.cli.terminal import print_problem
    from pleach.extras.automation.timers.job import job_for, name_of

    handle, path = place.handle(starting=True), place.path(file)
    if remove and (cron or install):
        raise InputError("--remove takes no --cron or --install", "give only the file")
    if remove:
        return _remove(name_of(handle, path), file, crontab)
    if cron is None:
        raise InputError("a schedule needs its times", 'give them, as in --cron "0 9 * * 1-5"')
    if crontab and timezone:
        hint = "leave out --timezone, or use a systemd timer"
        raise InputError("cron keeps to this machine's time zone", hint)
    job = job_for(handle, path, text, values_of("--input", inputs), place.env_path)
    if job.lacking:
        hint = "store each with `pleach secret set NAME`, or give an --env-file"
        cause = f"a scheduled run gets nothing from this shell, so it lacks {listed(job.lacking)}"
        print_problem("warning", cause, hint)
    return _by_cron(job, cron, install) if crontab else _by_systemd(job, cron, timezone, install)


def _by_cron(job: "Job", cron: str, install: bool) -> None:
    from pleach.cli.terminal import say
    from pleach.extras.automation.timers import crontab, expressions

    line = crontab.line_for(job, expressions.for_crontab(cron))
    if install:
        crontab.install(job.name, line)
    say(line)
    done = f"It is in your crontab. The last run's output will be in {crontab.log_of(job)}."
    say(done if install else "Add --install to put it in your crontab.", stderr=True)


def _by_systemd(job: "Job", cron: str, zone: str | None, install: bool) -> None:
    from pleach.cli.terminal import say
    from pleach.extras.automation.timers import expressions, systemd

    units = systemd.units(job, expressions.for_systemd(cron, zone))
    if not install:
        for path, text in units.items():
            say((f"# {path}\n", "bold"), text)
        say("Add --install to write these and start the timer, or use --crontab.", stderr=True)
        return
    systemd.install(job.name, units)
    say(f"Installed {job.name}.timer. Its output: journalctl --user -u {job.name}")
    say("It fires while you are logged in; after `loginctl enable-linger`, at other times too.")


def _remove(name: str, file: Path, only_cron: bool) -> None:
    from pleach.cli.terminal import say
    from pleach.extras.automation.timers import crontab, systemd

    had_timer = not only_cron and systemd.remove(name)
    if had_timer:
        say(f"Removed {name}.timer.")
    if crontab.remove(name):
        say("Removed its line from your crontab.")
    elif not had_timer:
        hint = "give the file and the project that it was installed with"
        raise InputError(f"{file} has no schedule", hint)
