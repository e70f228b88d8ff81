"""Runs `cargo test` so that no target's failure to build, or crash, hides another's tests."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from .call import Call, plain, show, source
from .cargo_command import TARGETS, CargoTest, Target, kind_of
from .libtest import Harness, Sources

_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")
_PROGRESS = re.compile(r" +(Compiling|Finished|Running|Doc-tests|Locking) |test .* \.\.\. ok$")
_ENDING = re.compile(r"error: (doc)?test failed, to rerun")
_UNBUILT = re.compile(r"could not compile|failed to run custom build")
# Each other target of the package would take as long to fail in the same way.
_BLOCKING = re.compile(r"could not compile \S+ \((lib|build script)\)|failed to run custom build")
_MOST_CRASHES = 5


@dataclass
class _Run:
    """What one start of Cargo showed."""

    harnesses: dict[Target, Harness] = field(default_factory=dict)
    is_built: bool = False
    errors: str = ""


def run(call: Call) -> None:
    if not ((command := CargoTest.parse(call.arguments)) and (metadata := command.metadata(call))):
        return
    # A package from outside the workspace can be tested too, but is not in the metadata.
    if not (targets := command.targets(metadata)):
        return
    call.begin("cargo")
    call.env["CARGO_TERM_QUIET"] = "false"
    reader = _Reader(call, command, targets, Path(metadata["workspace_root"]))
    if (wanted := call.wanted()) is None:
        reader.test(command.line(), targets, [])
        return
    call.status = 0
    chosen = {target: [t for t in wanted if reader.holds(target, t)] for target in targets}
    for is_doc in (False, True):  # Cargo does not take `--doc` with other targets.
        if due := [t for t in targets if chosen[t] and (t.kind == "doc") == is_doc]:
            tests = [test for target in due for test in chosen[target]]
            harness = [] if command.is_filtered or is_doc else _filters(due, tests)
            flags = sorted({flag for target in due for flag in target.flags})
            reader.test(command.line(flags, TARGETS, harness), due, harness)


def _filters(targets: Sequence[Target], tests: Sequence[Any]) -> list[str]:
    names = {test["id"].partition("::")[2].partition(" #")[0] for test in tests}
    manifests = (source(target.package["manifest_path"]) for target in targets)
    tables = (table for text in manifests for table in re.split(r"\n\s*\[", text))
    is_own_harness = any(target.kind == "test" for target in targets) and any(
        re.match(r"(?s)\[test\]\].*harness\s*=\s*false", table) for table in tables
    )
    return [] if "" in names or is_own_harness else sorted(names)


class _Reader:
    """Turns what Cargo and its test binaries print into results."""

    def __init__(
        self, call: Call, command: CargoTest, targets: Sequence[Target], workspace: Path
    ) -> None:
        self._call, self._command, self._workspace = call, command, workspace
        self._targets = {(target.kind, target.root_file): target for target in targets}
        self._sources = Sources()

    def holds(self, target: Target, test: Any) -> bool:
        id: str = test["id"]
        if re.search(r"(^| )- |\(doc\)", id):
            folder = self._call.relative(os.path.dirname(target.package["manifest_path"]))
            return target.kind == "doc" and id.startswith(folder)
        return target.kind != "doc" and re.split("::| #", id)[0] == self._label(target)

    def test(self, line: Sequence[str], targets: Sequence[Target], harness: Sequence[str]) -> None:
        whole = self._run(line)
        runs = [(targets[0], whole)]
        if not whole.is_built and len(targets) > 1 and _UNBUILT.search(whole.errors):
            runs = [*self._one_by_one(targets, harness, whole)]
        for target, each in runs:
            # A library that does not build is one failure, and not a second for its doc tests.
            is_repeat = target.kind == "doc" and len(runs) > 1
            if not (each.is_built or is_repeat or "requires the features" in each.errors):
                self._load_error(target, each.errors)
            for tested, output in each.harnesses.items():
                self._record(tested, self._past_crashes(tested, output, harness))

    def _one_by_one(
        self, targets: Sequence[Target], harness: Sequence[str], whole: _Run
    ) -> Iterator[tuple[Target, _Run]]:
        """Cargo runs nothing unless everything builds."""
        blocked: dict[str, _Run] = {}
        for target in targets:
            package = target.package["id"]
            run = blocked.get(package) or self._run(self._command.alone(target, harness), whole)
            if _BLOCKING.search(run.errors):
                blocked[package] = run
            yield target, run

    def _run(self, line: Sequence[str], earlier: _Run | None = None) -> _Run:
        run, current = _Run(), None
        binaries: dict[str, Target] = {}
        for printed, _ in self._call.lines(line):
            text = plain(printed)
            if not run.is_built and (event := _event(text)):
                run.is_built = event["reason"] == "build-finished" and event["success"]
                if event.get("executable") and event["profile"]["test"]:
                    key = kind_of(event["target"]), event["target"]["src_path"]
                    if key in self._targets:
                        binaries[os.path.basename(event["executable"])] = self._targets[key]
                elif event["reason"] == "compiler-message":
                    rendered = event["message"]["rendered"] or ""
                    if event["message"]["level"] == "error" and rendered not in run.errors:
                        run.errors += rendered
                    show("" if earlier and rendered in earlier.errors else rendered, is_error=True)
                continue
            if not run.is_built:
                run.errors += "" if _PROGRESS.match(text) or text.startswith("warning") else text
            elif target := self._started(text, binaries, run):
                current = run.harnesses[target] = Harness()
            elif current and _ENDING.match(text) and not current.is_summing_up:
                current.has_failed = True
            elif current and not re.match(r"error: \d+ targets? failed|    `-", text):
                current.take(text)
            is_cargos = not current or re.match(r" {3,}(Running|Doc-tests) |error: ", text)
            if not (self._command.is_quiet and _PROGRESS.match(text)):
                show(printed, is_error=bool(is_cargos))
        return run

    def _started(self, text: str, binaries: dict[str, Target], run: _Run) -> Target | None:
        if re.match(r" +Running ", text):
            return next((target for name, target in binaries.items() if name in text), None)
        if found := re.match(r" +Doc-tests (\S+)$", text):
            for target in self._targets.values():
                is_named = target.name.replace("-", "_") == found[1].replace("-", "_")
                if target.kind == "doc" and is_named and target not in run.harnesses:
                    return target
        return None

    def _past_crashes(self, target: Target, output: Harness, harness: Sequence[str]) -> Harness:
        """On one thread, a test is named before it runs, so the last one named ended the binary."""
        crashes: dict[str, str] = {}
        if not output.depth or target.kind == "doc":
            return output
        # `--skip` matches parts of names, but `--exact` would change the user's filters too.
        command = self._command
        added = [] if command.is_filtered or "--exact" in command.harness else ["--exact"]
        words = re.sub(r"--test-threads[=\0]\d+", "", "\0".join(command.harness)).split("\0")
        command = replace(command, harness=[*filter(None, words), "--test-threads=1"])
        for _ in range(_MOST_CRASHES):
            skips = [f"--skip={name}" for name in crashes]
            more = [*harness, *skips, *added]
            output = self._run(command.alone(target, more)).harnesses.get(target, output)
            if not (output.depth and output.statuses):
                break
            culprit = next(reversed(output.statuses))
            said = "".join(output.output).rpartition(f"test {culprit} ...")[2]
            crashes[culprit] = f"It ended the test binary.\n{said.partition('Caused by')[0]}"
        if output.depth:  # Failures are listed only at the end, so no verdict can be trusted.
            output.statuses.clear()
        output.statuses |= dict.fromkeys(crashes, "failed")
        output.messages |= crashes
        return output

    def _record(self, target: Target, output: Harness) -> None:
        label, said = self._label(target), "".join(output.output)
        if not output.is_libtest and target.kind != "doc":  # It has `harness = false`.
            status, message = ("failed", said) if output.has_failed else ("passed", "")
            self._call.test(label, target.name, status, message, file=label)
        elif output.has_failed and "failed" not in output.statuses.values():
            self._load_error(target, said)
        if target.kind == "doc":
            self._record_doc_tests(target, output)
            return
        for test, status in sorted(output.statuses.items()):
            name, path, line = self._sources.find(target.root_file, test)
            message = output.message(test) if status == "failed" else ""
            for place, number in re.findall(r"([^\s']+\.rs):(\d+):\d+", message)[::-1]:
                line = int(number) if self._workspace / place == path else line
            file = self._call.relative(path)
            self._call.test(f"{label}::{test}", name, status, message, file=file, line=line)

    def _record_doc_tests(self, target: Target, output: Harness) -> None:
        """Their names hold line numbers, which give way to their order within an item."""
        named = filter(None, map(_DOC_TEST.fullmatch, output.statuses))
        folders = self._workspace, Path(target.package["manifest_path"]).parent
        for found in sorted(named, key=lambda each: (each[1], int(each[3]))):
            path = next((f / found[1] for f in folders if (f / found[1]).is_file()), found[1])
            file, item, status = self._call.relative(path), found[2], output.statuses[found[0]]
            name = re.sub(r"<.*>", "", item).rpartition("::")[2] or target.name
            message = output.message(found[0]) if status == "failed" else ""
            id = f"{file} - {item or '(crate)'}"
            self._call.test(id, name, status, message, file=file, line=int(found[3]))

    def _load_error(self, target: Target, message: str) -> None:
        label = self._label(target)
        # The tests of a library or a program may be in any of its files.
        file = label if target.kind == "test" and not label.endswith("/main.rs") else None
        at = re.search(r"--> (.+?):(\d+):", message)
        line = (
            int(at[2]) if file and at and str(self._workspace / at[1]) == target.root_file else None
        )
        id = f"{label} (doc)" if target.kind == "doc" else label
        self._call.test(
            id, target.name, "failed", message, file=file, line=line, is_load_error=True
        )

    def _label(self, target: Target) -> str:
        return self._call.relative(target.root_file)


def _event(text: str) -> Any:
    try:
        return json.loads(text) if text.startswith('{"reason":') else None
    except ValueError:
        return None
