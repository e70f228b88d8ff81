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


class _Record(msgspec.Struct):
    """A line of a report. It has a runner, a test with its key, or one of the other fields."""

    runner: str = ""
    key: str = ""
    test: dict[str, Any] = {}
    loaded: str = ""
    unrun: dict[str, list[int]] = {}
    if_never_loaded: dict[str, list[int]] = {}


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
    processes: dict[str, list[_Record]] = {}
    for name in sorted(reports):
        if not (found := re.fullmatch(r"python-\d+-(\d+)\.jsonl", name)):
            continue
        records = [*_records(reports[name])]
        processes.setdefault(found[1], []).extend(records)
        if runner := next((each.runner for each in records if each.runner), None):
            runners[runner] = None
            latest = {each.key: each.test for each in records if each.test}
            tests += msgspec.convert(
                [t | {"runner": runner} for t in latest.values()], list[TestResult]
            )
    in_snippets = {*os.fsdecode(reports.get("python-unmeasured.txt", b"")).splitlines()}
    unrun = _unrun([*processes.values()], in_snippets) if runners else {}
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


def _unrun(processes: list[list[_Record]], in_snippets: set[str]) -> dict[str, list[int]]:
    """The lines that no process ran, of the files that were measured wherever they were loaded."""
    unrun: dict[str, set[int]] = {}
    whole: dict[str, list[int]] = {}
    unmeasured: set[str] = set()
    for records in processes:
        measured = [item for each in records for item in each.unrun.items()]
        for file, lines in measured:
            unrun[file] = unrun.get(file, {*lines}).intersection(lines)
        unmeasured |= {each.loaded for each in records} - {file for file, _ in measured}
        whole.update(item for each in records for item in each.if_never_loaded.items())
    # Where nothing else has measured a file, that `python -c` has loaded it is all that is known.
    whole = {
        file: lines
        for file, lines in whole.items()
        if not any(path.endswith(f"/{file}") for path in in_snippets)
    }
    known = whole | {file: sorted(lines) for file, lines in unrun.items()}
    return {file: lines for file, lines in known.items() if file not in unmeasured}
