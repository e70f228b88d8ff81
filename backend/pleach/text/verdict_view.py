"""A verdict as rows of text: its line, what counts against the result, or all of its parts."""

from collections.abc import Iterator

from rich.text import Text

from pleach.engine.events import Outcome
from pleach.store.output_shapes import Check
from pleach.store.verdict import Finding, Tone, Verdict, VerdictPart
from pleach.text.formats import count, duration
from pleach.text.styled import line, patch_rows

_MARKS: dict[Tone, tuple[str, str]] = {
    "bad": ("✗", "red"),
    "warn": ("!", "yellow"),
    "good": ("✓", "green"),
    "quiet": ("·", "dim"),
}
_MOST_FINDINGS = 5
_MESSAGE_ROWS = 25
"""For a part in brief, whose findings share them."""
_DIFF_ROWS = 24


def verdict_line(verdict: Verdict) -> Text:
    return line(("Verdict", "bold"), ": ", verdict.summary)


def check_row(check: Check, outcome: Outcome | None) -> Text:
    """A command that fails only as it did on the base has not failed its check."""
    if check.passed:
        mark, said = _MARKS["good"], "passed"
    elif outcome == "failed":
        mark, said = _MARKS["bad"], "failed"
    else:
        mark, said = _MARKS["warn"], "had no new failure"
    when = "(remembered)" if check.remembered else f"in {duration(check.seconds)}"
    return line(mark, f" {check.command}", (f"  {said} {when}", "dim"))


def repeats(detail: str, verdict: Verdict | None) -> bool:
    """Whether a problem's detail is the verdict's faults, as they are put to an agent."""
    return bool(verdict and verdict.faults and detail.startswith(f"## {verdict.faults[0].text}\n"))


def fault_rows(verdict: Verdict) -> Iterator[Text]:
    """What counts against the result, in brief."""
    for part in verdict.faults:
        shown = part.findings[:_MOST_FINDINGS]
        yield _heading(part)
        for finding in shown:
            yield from _finding_rows(finding, _MESSAGE_ROWS // len(shown), _DIFF_ROWS)
        yield from _rest(part.count - len(shown))


def part_rows(verdict: Verdict, parts: list[VerdictPart]) -> Iterator[Text]:
    """Each of `parts`, with all that is known of it."""
    for part in parts:
        yield _heading(part)
        if part.kind == "untested" and part.count:
            yield from (line(f"  {place}") for place in verdict.untested_places())
            continue
        for finding in part.findings:
            yield from _finding_rows(finding)
        yield from _rest(part.unlisted)


def _heading(part: VerdictPart) -> Text:
    return line(_MARKS[part.tone], (f" {part.text}", "bold"))


def _finding_rows(
    finding: Finding, message_rows: int | None = None, diff_rows: int | None = None
) -> Iterator[Text]:
    place = f"  {finding.place}" if finding.place not in ("", finding.name) else ""
    yield line(f"  {finding.name}", (place, "cyan"), f"  {finding.note}" if finding.note else "")
    said = finding.message.strip("\n").splitlines()
    if message_rows and len(said) > message_rows:  # The cause is at its start, or at its end.
        said[1 : 2 - message_rows] = ["…"]
    yield from (line(("    │ ", "dim"), row) for row in said)
    rows = [
        row for row in patch_rows(finding.diff) if not row.plain.startswith(("diff ", "index "))
    ]
    yield from (line("    ", row) for row in rows[:diff_rows])
    if diff_rows and len(rows) > diff_rows:
        yield line((f"    … and {count(len(rows) - diff_rows, 'more line')}", "dim"))


def _rest(number: int) -> Iterator[Text]:
    if number > 0:
        yield line((f"  and {number:,} more", "dim"))
