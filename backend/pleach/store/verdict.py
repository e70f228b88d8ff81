"""What the checks have shown about a result, in the one form that every front end displays."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

PartKind = Literal[
    "passed",
    "failed",
    "new",
    "failed_before",
    "flaky",
    "altered",
    "declared",
    "exit_status",
    "inconclusive",
    "no_tests",
    "build",
    "lint",
    "lint_not_run",
    "rewritten",
    "untested",
]
Tone = Literal["good", "quiet", "warn", "bad"]


@dataclass(frozen=True)
class Finding:
    """One test, diagnostic, file or command that a part of a verdict is about."""

    name: str
    note: str = ""
    """What is true of it, in a few words."""
    file: str | None = None
    line: int | None = None
    message: str = ""
    """What the runner or the linter said."""
    diff: str = ""
    """The change to its file, as `git diff` prints it."""

    @property
    def place(self) -> str:
        return ":".join(str(part) for part in (self.file, self.line) if part)


@dataclass(frozen=True)
class VerdictPart:
    """One clause of a verdict, such as "9 new (7 fail without this change)", and its detail."""

    kind: PartKind
    text: str
    tone: Tone
    count: int
    findings: list[Finding] = field(default_factory=list)
    """At most 200, however large `count` is."""

    @property
    def unlisted(self) -> int:
        """How many it has no finding for. Tests that pass are given only by their commands."""
        return 0 if self.kind == "passed" else max(self.count - len(self.findings), 0)


@dataclass(frozen=True)
class Verdict:
    """The evidence for and against a result: one line, and the parts that it is made of."""

    summary: str
    parts: list[VerdictPart]
    untested: dict[str, list[int]] = field(default_factory=dict)
    """By file, the changed lines that no test ran. Only files that were measured are here."""

    @property
    def faults(self) -> list[VerdictPart]:
        """The parts that count against the result."""
        return [part for part in self.parts if part.tone == "bad"]

    def untested_places(self) -> list[str]:
        """One for each file, such as `shop.py:3-5, 9`."""
        return [f"{path}:{_ranges(lines)}" for path, lines in self.untested.items() if lines]

    def findings(self, *kinds: PartKind) -> list[Finding]:
        return [each for part in self.parts if part.kind in kinds for each in part.findings]


def _ranges(numbers: list[int]) -> str:
    adjacent = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = ([number for _, number in run] for _, run in adjacent)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
