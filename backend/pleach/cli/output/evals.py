"""Prints the results of an evaluation."""

from collections.abc import Sequence
from difflib import unified_diff

from pleach.cli.terminal import say
from pleach.extras.evals.compare import Totals
from pleach.extras.evals.trials import Trial
from pleach.text.formats import MARKS, count, duration, effort, facts, spending


def print_trial(trial: Trial, title: str) -> None:
    work = [duration(trial.seconds), count(trial.steps, "step"), *effort(trial.retries, 0)]
    mark = MARKS["finished" if trial.passed else "failed"]
    said = facts(*work, spending(trial.usage), f"run {trial.run}")
    say(mark, (f" {title}  ", "bold"), (said, "dim"))
    for failure in trial.failures:
        say(f"    {failure}")


def print_totals(totals: Totals, title: str = "") -> None:
    outcome = f"{totals.passed} passed, {totals.failed} failed"
    said = facts(duration(totals.seconds), spending(totals.usage))
    say((title, "bold"), (outcome, "bold red" if totals.failed else "bold green"), f": {said}")


def print_traces(a: Sequence[str], b: Sequence[str]) -> None:
    if a == b:
        say(("  The same steps and tools.", "dim"))
    for row in list(unified_diff(a, b, n=1, lineterm=""))[2:]:
        side, style = {"-": ("a", "red"), "+": ("b", "green")}.get(row[0], (" ", "dim"))
        say((f"  {side} {'…' if row[0] == '@' else row[1:]}", style))
