"""Runs `go test` with `-json`, and prints what it would have printed without."""

import json
import os
import re
import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .call import Call, show
from .go_command import GoTest, Package
from .go_coverage import Coverage

_STATUSES = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_FRAMING = re.compile(r"=== (RUN|PAUSE|CONT|NAME) |\s*--- (PASS|FAIL|SKIP): ")
_SUMMARY = re.compile(r"(ok  |FAIL|\?   )\t(\S+)|PASS$|FAIL$|coverage: |exit status ")
_CRASH = re.compile(r"^(panic: |fatal error: )", re.MULTILINE)
_VARYING = re.compile(r"0x(c0|[1-9a-f]\w)\w{8,10}\b|/tmp/[^/]*\d{6,}")
_MOST_CRASHES = 10


@dataclass
class _Binary:
    """What one package's test binary has said. The test named "" is the package itself."""

    statuses: dict[str, str] = field(default_factory=dict)
    output: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    failed_build: str = ""

    def text(self, test: str) -> str:
        lines = self.output[test]
        return "".join(x for x in lines if not (_FRAMING.match(x) or _SUMMARY.match(x)))

    @property
    def has_crashed(self) -> bool:
        panics = (_CRASH.search(self.text(test)) for test in [*self.output])
        return self.statuses.get("") == "failed" and (
            "running" in self.statuses.values() or any(panics)
        )


def run(call: Call) -> None:
    if not (command := GoTest.parse(call.arguments)):
        return
    packages, version = command.list_packages(call)
    call.begin("go")
    patterns, flags = command.patterns, []
    wanted = call.wanted()
    is_whole = any(test["is_load_error"] and test["id"].endswith("...") for test in wanted or ())
    if wanted is not None and (packages or not wanted) and not is_whole:
        here = {test["id"].partition("::")[0] for test in wanted}
        chosen = [p for p in packages.values() if here & {p.label, *p.test_files}]
        if not chosen:
            call.status = 0
            return
        patterns = [pattern for package in chosen for pattern in package.patterns]
        if not (command.has("run") or any(test["is_load_error"] for test in wanted)):
            flags = [_only([re.split(r"[/ ]", t["id"].partition("::")[2])[0] for t in wanted])]
    coverage = Coverage(call, command, packages, version)
    reader = _Reader(call, command, packages, coverage.is_added)
    binaries = reader.run(patterns, [*flags, *coverage.flags])
    crashed = [path for path, binary in binaries.items() if binary.has_crashed]
    if not (crashed or any(binary.failed_build for binary in binaries.values())):
        coverage.record()
    for path in filter(packages.__contains__, crashed):
        reader.go_on_after_crash(packages[path], binaries[path], flags)


def _only(names: Sequence[str]) -> str:
    return f"-run=^({'|'.join(sorted(set(names)))})$"


class _Reader:
    """Turns the events of `go test -json` into results, and into the usual output."""

    def __init__(
        self, call: Call, command: GoTest, packages: dict[str, Package], hides_coverage: bool
    ) -> None:
        self._call, self._command, self._packages = call, command, packages
        self._hides_coverage = hides_coverage
        self._is_verbose = command.is_on("v") or command.has("bench")
        self._complaints: defaultdict[str, str] = defaultdict(str)
        """What the compiler said, by package."""

    def run(self, patterns: Sequence[str], flags: Sequence[str]) -> dict[str, _Binary]:
        binaries: defaultdict[str, _Binary] = defaultdict(_Binary)
        as_json, building = self._command.is_on("json"), ""
        for line, is_error in self._call.lines(self._command.line(patterns, flags), merged=False):
            if is_error or not (event := _event(line)):
                show(line, is_error)
                if is_error:  # Before Go 1.24, the compiler's words are not events.
                    building = line.split()[1] if re.match(r"# [^\s\[]", line) else building
                    self._complaints[building] += line
                elif found := re.match(r"FAIL\t(\S+) \[\w+ failed\]", line):
                    binaries[found[1]].failed_build = found[1]
                continue
            show(line if as_json else "")
            if event["Action"] == "build-output":
                self._complaints[event["ImportPath"]] += event["Output"]
                show("" if as_json else event["Output"], is_error=True)
            elif path := event.get("Package"):
                usual = self._take(path, binaries[path], event)
                show("" if as_json else usual)
        if self._call.status and not binaries:  # It gave up before it built anything.
            folder = self._call.relative(self._command.folder)
            self._load_error(os.path.join(".", folder, "..."), "".join(self._complaints.values()))
        for path, binary in binaries.items():
            if binary.failed_build:
                said = self._complaints[binary.failed_build] or "".join(self._complaints.values())
                self._load_error(self._package(path).label, said)
        if self._call.status and len(binaries) > 1 and not as_json:
            show("FAIL\n")
        return binaries

    def go_on_after_crash(self, package: Package, binary: _Binary, flags: Sequence[str]) -> None:
        """A panic ends its binary, and would hide each test that comes after it."""
        pattern = flags[0].removeprefix("-run=") if flags else self._command.value("run") or ""
        if "/" in pattern:
            return
        left = [name for name in package.tests if re.search(pattern, name)]
        for _ in range(_MOST_CRASHES):
            ended = {name.partition("/")[0] for name in _settled(binary)}
            before, left = left, [name for name in left if name not in ended]
            if not (binary.has_crashed and left) or left == before:
                return
            binary = self.run(package.patterns, [_only(left)]).get(package.path, _Binary())

    def _take(self, path: str, binary: _Binary, event: dict[str, Any]) -> str:
        """Returns what to print."""
        action, test = event["Action"], event.get("Test", "")
        if action == "output":
            text: str = event["Output"]
            if re.match(r"FAIL\t\S+ \[\w+ failed\]", text):
                binary.failed_build = path
            if self._hides_coverage and not test:
                text = re.sub(r"^coverage: .*\n|\t+coverage: .*", "", text)
            binary.output[test].append(text)
            return text if self._is_verbose else ""
        # Under `-count`, one failure is enough.
        if test.startswith("Benchmark") or binary.statuses.get(test) == "failed":
            return ""
        if action in ("run", "cont", "pause"):
            binary.statuses[test] = "paused" if action == "pause" else "running"
        if action not in _STATUSES:
            return ""
        binary.statuses[test] = _STATUSES[action]
        if test:
            return ""
        binary.failed_build = event.get("FailedBuild") or binary.failed_build
        self._record(self._package(path), binary)
        return "" if self._is_verbose else _quiet_output(binary)

    def _record(self, package: Package, binary: _Binary) -> None:
        statuses = _settled(binary)
        for test, status in statuses.items():
            function, slash, subtest = test.partition("/")
            file, line = package.tests.get(function, (None, None))
            message = ""
            if status == "failed":
                message = _message(binary, test, statuses)
                name = re.escape(os.path.basename(file or ""))
                if file and (at := re.search(rf"(?:^|[\s/]){name}:(\d+)", message)):
                    line = int(at[1])
            subtest = _VARYING.sub("...", subtest.replace(f"{self._call.root}/", ""))
            id = f"{file or package.label}::{function}{slash}{subtest}"
            self._call.test(id, function, status, message, file=file, line=line)
        is_explained = binary.failed_build or "failed" in statuses.values()
        if binary.statuses[""] == "failed" and not is_explained:  # As by `init` or `TestMain`.
            self._load_error(package.label, "".join(binary.output[""]))

    def _load_error(self, label: str, message: str) -> None:
        # No `file`, since each file of the package goes down with the one that is wrong.
        self._call.test(label, label, "failed", message, is_load_error=True)

    def _package(self, path: str) -> Package:
        return self._packages.get(path) or Package(path, path, [path])


def _event(line: str) -> dict[str, Any] | None:
    try:
        event = json.loads(line)
    except ValueError:
        return None
    return event if isinstance(event, dict) and "Action" in event else None


def _settled(binary: _Binary) -> dict[str, str]:
    """A test that was running when its binary ended has failed. One that waited has not run."""
    statuses = {t: s for t, s in binary.statuses.items() if t and s != "paused"}
    return {test: "failed" if status == "running" else status for test, status in statuses.items()}


def _message(binary: _Binary, test: str, statuses: dict[str, str]) -> str:
    if own := textwrap.dedent(binary.text(test)).strip():
        return own
    if parts := [t for t in statuses if t.startswith(f"{test}/") and statuses[t] == "failed"]:
        return f"Its subtests failed: {', '.join(parts)}"
    # A subtest's panic is printed after the last line about the test that holds it.
    return binary.text(test.partition("/")[0]) or binary.text("") or "It ended the test binary."


def _quiet_output(binary: _Binary) -> str:
    own = binary.output[""]
    if binary.statuses[""] != "failed":
        return "".join(own[-1:])
    failed = [test for test, status in _settled(binary).items() if status == "failed"]
    blocks = (
        textwrap.indent(f"--- FAIL: {t}\n{binary.text(t)}", "    " * ("/" in t)) for t in failed
    )
    return "".join([*blocks, *own])
