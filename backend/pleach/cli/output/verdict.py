"""What the checks have shown about a result: in brief for a summary, or part by part."""

from collections.abc import Iterable

from pleach.cli.terminal import say
from pleach.reports.schema import RunReport
from pleach.store.output_shapes import Standing
from pleach.store.verdict import Verdict
from pleach.text.formats import standing
from pleach.text.verdict_view import check_row, fault_rows, part_rows, repeats, verdict_line


def print_checks(report: RunReport, coding: bool) -> None:
    verdict = report.verdict
    if report.checks:
        say(("\nChecks", "bold"))
    for check in report.checks:
        say("  ", check_row(check, report.check))
    if report.check == "unchecked" and coding:
        said = verdict.summary if verdict else "no tests were found"
        say(("\nUnchecked", "bold yellow"), f": {said}. Name a command with --check.")
    elif verdict and (report.checks or verdict.faults):
        say("\n", verdict_line(verdict))
        # Otherwise they come with the problem that they cause.
        if verdict.faults and not any(repeats(each.detail, verdict) for each in report.problems):
            print_faults(report.id, verdict)


def print_faults(run: str, verdict: Verdict, stderr: bool = False) -> None:
    for row in fault_rows(verdict):
        say("  ", row, stderr=stderr)
    say((f"  `pleach show {run} --verdict` has it all.", "dim"), stderr=stderr)


def print_verdict(report: RunReport) -> None:
    if report.verdict:
        say(verdict_line(report.verdict))
        _print_parts(report.verdict)
    elif report.check is None:
        say(f"Run {report.id} has no verdict, since it has no result that has been checked.")
    else:
        say(f"Run {report.id} has no verdict, since an earlier release checked it.")
        for check in report.checks:
            say("\n", check_row(check, report.check), "\n", check.output.rstrip("\n"))


def print_attempts(standings: Iterable[Standing]) -> None:
    for index, each in enumerate(standings):
        say("\n" if index else "", (f"Attempt {each.attempt}", "bold"), f": {standing(each)}")
        if each.verdict:
            _print_parts(each.verdict)


def _print_parts(verdict: Verdict) -> None:
    for part in verdict.parts:
        say()
        for row in part_rows(verdict, [part]):
            say(row)
