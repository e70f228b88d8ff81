"""Runners that have no plug-in interface, and are reached by a shim on PATH.

The shims are in `hooks/pleach_shims`. Each start of one writes a report of JSON lines.
"""

import re
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from pleach.runners.results import TestReport, TestResult
from pleach_sandbox.system import PYTHON


@dataclass(frozen=True)
class JunitFile:
    """A runner's own XML, with what only the sandbox could find out about it."""

    xml: str
    folder: str
    """Of its module, from the top of the project."""
    sources: dict[str, str] = field(default_factory=dict)
    """The file that defines each class."""


@dataclass(frozen=True)
class _Line:
    test: TestResult | None = None
    junit: JunitFile | None = None
    unrun_lines: dict[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Shimmed:
    """A family of one runner."""

    runner: str
    program: str
    from_junit: Callable[[JunitFile], Iterable[TestResult]] = lambda _: ()

    def exports(self, hooks: Path) -> str:
        return shim_on_path(hooks, self.program)

    def read(self, reports: Mapping[str, bytes], root: Path) -> TestReport:
        own = [reports[name] for name in sorted(reports) if re.match(rf"{self.runner}-\d+$", name)]
        tests: list[TestResult] = []
        unrun: dict[str, list[int]] = {}
        for text in b"\n".join(own).splitlines():
            with suppress(msgspec.DecodeError):  # The last line of a runner that was killed.
                line = msgspec.json.decode(text, type=_Line)
                tests += [line.test] if line.test else []
                tests += self.from_junit(line.junit) if line.junit else []
                for path, numbers in line.unrun_lines.items():
                    unrun[path] = sorted({*numbers}.intersection(unrun.get(path, numbers)))
        return TestReport([self.runner] if own else [], _numbered(tests), unrun)


def shim_on_path(hooks: Path, program: str) -> str:
    """Only where the program is, since a script may ask `command -v` whether to use it."""
    folder = hooks / "pleach_shims/bin" / program
    if sys.platform == "win32" or ":" in str(folder):
        return ":"
    settings = f"PATH={shlex.quote(str(folder))}:$PATH PLEACH_SHIM_PYTHON={shlex.quote(PYTHON)}"
    return f"if command -v {program} > /dev/null; then export {settings}; fi"


def if_project_has(names: Iterable[str], code: str) -> str:
    """Shell code that runs `code` if such a file is near the top. It starts no process to look."""
    places = " ".join(f"{depth}{name}" for name in names for depth in ("", "*/", "*/*/"))
    return f'for pleach_file in {places}; do if [ -e "$pleach_file" ]; then {code}; break; fi; done'


def _numbered(tests: Iterable[TestResult]) -> list[TestResult]:
    seen: Counter[str] = Counter()
    unique = []
    for test in tests:
        seen[test.id] += 1
        unique.append(replace(test, id=f"{test.id} #{n}") if (n := seen[test.id]) > 1 else test)
    return unique


GO = Shimmed("go", "go")
CARGO = Shimmed("cargo", "cargo")
