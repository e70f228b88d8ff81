"""What the checks have shown about a result, in the one form that every front end displays."""

from dataclasses import dataclass, field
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


@dataclass(frozen=True)
class VerdictPart:
    """One clause of a verdict, such as "9 new (7 fail without this change)", and its detail."""

    kind: PartKind
    text: str
    tone: Tone
    count: int
    findings: list[Finding] = field(default_factory=list)
    """At most 200, however large `count` is."""


@dataclass(frozen=True)
class Verdict:
    """The evidence for and against a result: one line, and the parts that it is made of."""

    summary: str
    parts: list[VerdictPart]
    untested: dict[str, list[int]] = field(default_factory=dict)
    """By file, the changed lines that no test ran. Only files that were measured are here."""

    def findings(self, *kinds: PartKind) -> list[Finding]:
        return [each for part in self.parts if part.kind in kinds for each in part.findings]
