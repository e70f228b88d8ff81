"""Finds the tests that a change has only moved, renamed, split or merged."""

import re
from collections.abc import Callable, Iterable, Sequence
from difflib import SequenceMatcher
from functools import cache
from itertools import pairwise, takewhile

from pleach.evidence.change import Change
from pleach.runners.results import TestResult

_ALIKE = 0.75
_MOST_COMPARISONS = 20_000


def successors(
    gone: Sequence[TestResult], new: Sequence[TestResult], change: Change
) -> dict[str, TestResult]:
    """By the id of a test that is gone, the new one that it has become."""
    old_body = cache(lambda test: _body(test, change, change.before))
    new_body = cache(lambda test: _body(test, change, change.after))

    def has_the_same_body(old: TestResult, each: TestResult) -> bool:
        before, after = old_body(old), new_body(each)
        if before is None and after is None:  # Their titles are made from data.
            return old.file == each.file
        return bool(before and after and SequenceMatcher(None, before, after).ratio() >= _ALIKE)

    found: dict[str, TestResult] = {}
    by_name: dict[str, list[TestResult]] = {}
    for each in new:
        by_name.setdefault(each.name, []).append(each)
    for old in gone:
        if namesakes := by_name.get(old.name):
            found[old.id] = namesakes.pop(0)
    spare = [each for namesakes in by_name.values() for each in namesakes]
    unmatched = [old for old in gone if old.id not in found]
    for old in unmatched[: _MOST_COMPARISONS // max(len(spare), 1)]:
        if match := next((each for each in spare if has_the_same_body(old, each)), None):
            found[old.id] = match
            spare.remove(match)
    # One that is still in its file has been deselected, or has lost a case.
    left = [old for old in unmatched if old.id not in found and new_body(old) is None]
    heirs = _words_by_heir(new, change, new_body) if left else {}
    for old in left:
        if old.status == "passed" and (facts := _facts(old_body(old) or [])):
            for heir, words in heirs.items():
                if len(facts & words) >= _ALIKE * len(facts):
                    found[old.id] = heir
    return found


def _words_by_heir(
    new: Sequence[TestResult], change: Change, body: Callable[[TestResult], list[str] | None]
) -> dict[TestResult, set[str]]:
    """For one passing new test of each file, the words of all of them and of the lines added."""
    by_file: dict[str, list[TestResult]] = {}
    for test in (each for each in new if each.status == "passed"):
        for path in files_naming(test, change, change.after):
            by_file.setdefault(path, []).append(test)
    heirs: dict[TestResult, set[str]] = {}
    for path, tests in by_file.items():
        numbers, lines = {*change.added_lines(path)}, change.after(path).split("\n")
        added = " ".join(line for number, line in enumerate(lines, 1) if number in numbers)
        bodies = (word for test in tests for word in body(test) or ())
        heirs.setdefault(tests[0], set()).update(re.findall(r"\w+", added), bodies)
    return heirs


def _facts(body: Sequence[str]) -> set[str]:
    """What a test keeps in any form: its numbers, its strings and the functions that it calls."""
    return {
        word
        for word, following in pairwise([*body, ""])
        if re.match(r"\w", word) and (word[0].isdigit() or following in ("(", '"', "'"))
    }


def is_unedited(test: TestResult, change: Change) -> bool:
    return _body(test, change, change.before) == _body(test, change, change.after)


def files_naming(test: TestResult, change: Change, read: Callable[[str], str]) -> list[str]:
    """The changed files that may define it, since not every runner says which one does."""
    if test.file:
        return [test.file] if test.file in change.files else []
    return [path for path in change.judges if _name(test).search(read(path))]


def _body(test: TestResult, change: Change, read: Callable[[str], str]) -> list[str] | None:
    """The words of its source: those after its name, and on the lines indented under that."""
    for path in files_naming(test, change, read):
        lines = read(path).splitlines()
        for number, line in enumerate(lines):
            if found := _name(test).search(line):
                inner = _indented_under(line, lines[number + 1 :])
                return re.findall(r"\w+|[^\w\s]", " ".join([line[found.end() :], *inner]))
    return None


def _indented_under(first: str, rest: Iterable[str]) -> Iterable[str]:
    depth = len(first) - len(first.lstrip())
    return takewhile(lambda line: not line[: depth + 1].strip(" \t{)"), rest)


def _name(test: TestResult) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(test.name)}(?!\w)")
