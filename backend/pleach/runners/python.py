"""pytest, unittest and Django, which load their hooks through a `sitecustomize` on PYTHONPATH."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from pleach.runners.results import TestReport, TestResult

# Where a command gives PYTHONPATH a value. Both `re` and `sed -E` read this.
_ASSIGNMENT = r"""((^|[;&|(] *|(export|env|do|then) +|=[^ ]* +)PYTHONPATH=)([^ ;&|)])"""
_WITH_HOOK = r'\1"$PLEACH_PYTHON_HOOK":\4'
_SCRIPTS = (
    "[Mm]akefile GNUmakefile */Makefile *.mk justfile package.json *.sh *test* script*/* bin/* ci/*"
)


class _Watched(msgspec.Struct):
    """A file's lines of code, and the report that has a zero at the number of each that ran."""

    file: str
    lines: list[int]
    marks: str


class _Record(msgspec.Struct):
    """A line of a report. It has a runner, a test with its key, or a watched file."""

    runner: str = ""
    key: str = ""
    test: dict[str, Any] = {}
    watched: _Watched | None = None


def keeping_hook(command: str) -> str:
    """The command, with the hook in front of each PYTHONPATH that it sets."""
    return re.sub(_ASSIGNMENT, _WITH_HOOK, command, flags=re.MULTILINE)


def exports(hooks: Path) -> str:
    folder, script = hooks / "python", f"s/{_ASSIGNMENT}/{_WITH_HOOK}/g"
    return (
        f"export PLEACH_PYTHON_HOOK={shlex.quote(str(folder))}; "
        f'export PYTHONPATH="$PLEACH_PYTHON_HOOK${{PYTHONPATH:+{os.pathsep}$PYTHONPATH}}"; '
        f"if grep -qsI -D skip PYTHONPATH -- {_SCRIPTS}; then "
        f"export PLEACH_PYTHON_SED={shlex.quote(script)}; "
        '. "$PLEACH_PYTHON_HOOK/keep_hook.sh"; fi'
    )


def read(reports: Mapping[str, bytes], root: Path) -> TestReport:
    runners: dict[str, None] = {}
    tests: list[TestResult] = []
    watched: list[_Watched] = []
    for name in sorted(reports):
        if not re.fullmatch(r"python-\d+-\d+\.jsonl", name):
            continue
        records = [*_records(reports[name])]
        watched += (each.watched for each in records if each.watched)
        if runner := next((each.runner for each in records if each.runner), None):
            runners[runner] = None
            latest = {each.key: each.test for each in records if each.test}
            tests += msgspec.convert(
                [t | {"runner": runner} for t in latest.values()], list[TestResult]
            )
    unrun = _unrun(watched, reports) if runners else {}
    return TestReport([*runners], [*_numbered(tests)], unrun)


def _records(report: bytes) -> Iterator[_Record]:
    for line in report.splitlines():
        with suppress(ValueError):  # The last may have been cut short.
            # Half of a surrogate pair is no text, and could not be stored.
            line = re.sub(
                rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", lambda m: m[1] or b"?", line
            )
            yield msgspec.json.decode(line, type=_Record)


def _numbered(tests: list[TestResult]) -> Iterator[TestResult]:
    seen: dict[str, int] = {}
    for test in tests:
        seen[test.id] = count = seen.get(test.id, 0) + 1
        yield test if count == 1 else replace(test, id=f"{test.id} #{count}")


def _unrun(watched: list[_Watched], reports: Mapping[str, bytes]) -> dict[str, list[int]]:
    """A file with a second report has run without marks, or as another text, and is left out."""
    names: dict[str, set[str]] = {}
    for name in reports:
        names.setdefault(name.rpartition("-")[0], set()).add(name)
    return {
        each.file: [n for n in each.lines if reports.get(each.marks, b"")[n : n + 1] != b"\0"]
        for each in watched
        if names.get(each.marks.rpartition("-")[0], set()) <= {each.marks}
    }
