"""What a test runner or a linter reports, in a form that is the same for all of them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

Status = Literal["passed", "failed", "skipped"]


@dataclass(frozen=True)
class TestResult:
    """How one test came out."""

    __test__ = False  # Or pytest would collect it.

    runner: str
    id: str
    """As its runner prints it. It is unique, and the same in every run and at every path."""
    name: str
    """As it stands in the source: the function's name or the title, with no suite or parameters."""
    status: Status
    file: str | None = None
    """The file that defines it, from the top of the project, if the runner says."""
    line: int | None = None
    """In that file: where it failed, or else where it is."""
    message: str = ""
    is_load_error: bool = False
    """It stands for a file or a package that could not be imported or compiled."""
    parent: str | None = None
    """For a subtest, the id of its test. One that passes is listed only if it was asked for."""


@dataclass(frozen=True)
class TestReport:
    """All that the runners behind one command reported."""

    __test__ = False

    runners: list[str] = field(default_factory=list)
    """Those that started, even if they ran no test. Empty if only the exit status is known."""
    tests: list[TestResult] = field(default_factory=list)
    unrun_lines: dict[str, list[int]] = field(default_factory=dict)
    """For each watched file whose coverage was measured, the lines of code that never ran."""

    @classmethod
    def merged(cls, reports: Iterable["TestReport"]) -> "TestReport":
        whole = cls()
        for report in reports:
            whole.runners.extend(report.runners)
            whole.tests.extend(report.tests)
            whole.unrun_lines.update(report.unrun_lines)
        return whole

    @cached_property
    def statuses(self) -> dict[str, Status]:
        return {test.id: test.status for test in self.tests}

    @property
    def failed(self) -> list[TestResult]:
        return [test for test in self.tests if test.status == "failed"]

    @property
    def ran_any(self) -> bool:
        return any(test.status != "skipped" and not test.is_load_error for test in self.tests)


@dataclass(frozen=True)
class Diagnostic:
    """One complaint of a compiler, a linter or a type checker."""

    file: str
    """From the top of the project."""
    line: int | None
    message: str
