"""Jest, Vitest, Mocha and `node --test`, which `hooks/node/preload.cjs` finds as Node starts."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePosixPath

import msgspec

from pleach.runners.results import Status, TestReport, TestResult

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_FRAME = re.compile(r"\s+at \S")
_NOT_THE_PROJECTS = re.compile(r"node_modules/|\bnode:|runners/hooks/node/|<anonymous>\)?$")
_MOST_FRAMES = 6


class _Record(msgspec.Struct):
    """A line of a report: a runner's start, a test's result, or a file's coverage."""

    started: str | None = None
    restarted: bool = False
    """The results so far are void."""

    runner: str = ""
    status: Status | None = None
    file: str | None = None
    project: str | None = None
    titles: list[str] = []
    """From the outermost suite to the test. Empty for the file as a whole."""
    key: int | None = None
    """A later result with the same one replaces this."""
    line: int | None = None
    message: str = ""

    measured: str | None = None
    unrun: list[int] | None = None
    """None if the file ran in a form that cannot be mapped to its source."""


def exports(hooks: Path) -> str:
    preload = "--require " + json.dumps(str(hooks / "node/preload.cjs"), ensure_ascii=False)
    return (
        f"export PLEACH_NODE_PRELOAD={shlex.quote(preload)}; "
        'export NODE_OPTIONS="${NODE_OPTIONS:+$NODE_OPTIONS }$PLEACH_NODE_PRELOAD"; '
        f"if command -v node >/dev/null; then PATH={shlex.quote(str(hooks / 'node/bin'))}:$PATH; fi"
    )


def read(reports: Mapping[str, bytes], root: Path) -> TestReport:
    runners: dict[str, None] = {}
    results: list[_Record] = []
    unrun: dict[str, set[int]] = {}
    unmapped = set()
    # They are named for when they began.
    for name in sorted(name for name in reports if name.startswith("node/")):
        latest: dict[int, _Record] = {}
        for number, record in enumerate(_records(reports[name])):
            if record.started:
                runners[record.started] = None
            elif record.restarted:
                latest.clear()
            elif record.status:
                latest[-1 - number if record.key is None else record.key] = record
            elif record.measured and record.unrun is None:
                unmapped.add(record.measured)
            elif record.measured:
                lines = set(record.unrun or ())
                unrun[record.measured] = unrun.get(record.measured, lines) & lines
        results += latest.values()
    unrun_lines = {file: sorted(lines) for file, lines in unrun.items() if file not in unmapped}
    return TestReport([*runners], _with_unique_ids([*map(_result, results)]), unrun_lines)


def _records(report: bytes) -> Iterator[_Record]:
    for line in report.split(b"\n"):
        # A process may die in the middle of one. Half of a surrogate pair is text only to Node.
        with suppress(ValueError, msgspec.ValidationError):
            text = json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace")
            yield msgspec.json.decode(text, type=_Record)


def _result(record: _Record) -> TestResult:
    assert record.status
    file, titles = record.file, record.titles
    message = _shortened(_COLOUR.sub("", record.message))
    prefix = f"[{record.project}] " if record.project else ""
    return TestResult(
        record.runner,
        prefix + " > ".join([file or record.runner, *titles]),
        titles[-1] if titles else PurePosixPath(file or record.runner).name,
        record.status,
        file,
        _line_in(file or "", message) or record.line,
        message,
        is_load_error=not titles and record.status == "failed",
    )


def _line_in(file: str, message: str) -> int | None:
    """Jest gives some paths from the package's folder."""
    parts = PurePosixPath(file).parts
    for start in range(len(parts)):
        if place := re.search(rf"(?<![\w./-]){re.escape('/'.join(parts[start:]))}:(\d+)", message):
            return int(place[1])
    return None


def _shortened(message: str) -> str:
    """With only the first few frames that lie in the project."""
    kept, frames = [], 0
    for line in message.splitlines():
        if _FRAME.match(line):
            if _NOT_THE_PROJECTS.search(line) or frames == _MOST_FRAMES:
                continue
            frames += 1
        kept.append(line)
    return "\n".join(kept).strip()


def _with_unique_ids(tests: list[TestResult]) -> list[TestResult]:
    unique: dict[str, TestResult] = {}
    counts: Counter[str] = Counter()
    for test in tests:
        test_id = test.id
        if test.is_load_error and test_id in unique and unique[test_id].is_load_error:
            unique[test_id] = max(unique[test_id], test, key=lambda each: len(each.message))
            continue
        while test_id in unique:
            counts[test.id] += 1
            test_id = f"{test.id} #{counts[test.id] + 1}"
        unique[test_id] = replace(test, id=test_id)
    return [*unique.values()]
