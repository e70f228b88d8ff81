"""Shows enabled workflows, and what their triggers do while the server runs."""

import logging
from datetime import datetime

from pleach.cli.terminal import say
from pleach.extras.automation.triggers.listing import EnabledWorkflow

_STYLES = {"started": "green", "starting": "cyan", "skipped": "yellow", "failed": "red"}


def print_enabled(found: EnabledWorkflow) -> None:
    say((found.workflow, "bold"))
    if found.problem:
        say(("  It does not fire: ", "yellow"), found.problem)
    for trigger in found.triggers:
        say(f"  {trigger.summary}")
        if trigger.next:
            coming = datetime.fromisoformat(trigger.next)
            overdue = coming.timestamp() < datetime.now().timestamp() - 60
            note = "  overdue: is `pleach serve` running?" if overdue else ""
            say(("    next  ", "dim"), _local(trigger.next), (note, "yellow"))
        if last := trigger.last:
            more = f" run {trigger.last_run}" if last.outcome == "started" else ""
            outcome = (last.outcome, _STYLES[last.outcome])
            reason = f": {last.reason}" if last.reason else ""
            say(("    last  ", "dim"), f"{_local(last.time)}  ", outcome, more, reason)


def narrate_firings() -> None:
    log = logging.getLogger("pleach.triggers")
    log.setLevel(logging.INFO)
    log.addHandler(_Narrator())
    log.propagate = False


class _Narrator(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say((f"{datetime.now():%Y-%m-%d %H:%M:%S}  ", "dim"), self.format(record))


def _local(time: str) -> str:
    return f"{datetime.fromisoformat(time).astimezone():%Y-%m-%d %H:%M:%S %Z}"
