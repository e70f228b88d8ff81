"""Runs `ctest` with `--output-junit`."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from .call import Call, source

_NOT_TESTING = re.compile(
    r"-[NhH?]|-SP?|--(show-only|help|version|script|build-and-test|print-labels|list-presets).*"
)
_SELECTING = re.compile(r"-[RIU].*|--(tests-(regex|information|from-file)|union|rerun-failed).*")
_LONGEST_PATTERN = 10_000


def run(call: Call) -> None:
    if not any(map(_NOT_TESTING.fullmatch, call.arguments)):
        words = [word for word in call.arguments if word != "--stop-on-failure"]
        folder = Path(value_of(words, "--test-dir") or ".")
        report(call, folder, words, lambda added: call.run([*words, *added]))


def report(
    call: Call, build: Path, words: Sequence[str], start: Callable[[list[str]], None]
) -> None:
    """`start` runs the CTest that has `words` in `build`, with more arguments."""
    call.begin("ctest")
    homes = (cached(each, "CMAKE_HOME_DIRECTORY") for each in (build.resolve() / "_").parents)
    folder = call.relative(next(filter(None, homes), "."))
    added = []
    if (wanted := call.wanted()) is not None:
        if not wanted:
            call.status = 0
            return
        names = (test["id"].removeprefix(f"{folder}::") for test in wanted)
        # CTest has its own dialect, in which only these may be escaped.
        pattern = "|".join(re.sub(r"[][\\^$.*+?()|]", r"\\\g<0>", name) for name in names)
        if len(pattern) < _LONGEST_PATTERN and not any(map(_SELECTING.fullmatch, words)):
            added += ["-R", f"^({pattern})$"]
    own = value_of(words, "--output-junit")
    xml = build / own if own else call.probe / f"ctest-{os.getpid()}.xml"
    before = xml.stat().st_mtime_ns if xml.exists() else None
    start(added if own else [*added, "--output-junit", str(xml)])
    if xml.exists() and xml.stat().st_mtime_ns != before:
        call.record(junit={"xml": source(xml), "folder": folder})
    else:  # It is older than 3.21.
        call.withdraw()


def value_of(words: Sequence[str], *flags: str) -> str | None:
    for word, following in zip(words, [*words[1:], None], strict=False):
        name, equals, value = word.partition("=")
        if name in flags:
            return value if equals else following
        if word[:2] in flags:
            return word[2:]
    return None


def cached(build: Path, name: str) -> str | None:
    found = re.search(rf"^{name}:\w+=(.*)", source(build / "CMakeCache.txt"), re.MULTILINE)
    return found[1] if found else None
