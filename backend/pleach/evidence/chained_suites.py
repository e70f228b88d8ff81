"""Notices a command that runs suites in turn, so that a failure in one keeps the next from running.

Old failures in such a command prove nothing about the rest. It is read roughly, since a mistake
costs at most a question.
"""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from pleach.workspace.files.paths import join

_RUNNER = re.compile(
    r"\b(pytest|unittest|jest|vitest|mocha|ctest)(\s|$)|\s--test\b"
    r"|\b(go|cargo|mvnw?|gradlew?|manage\.py)\s.*\btest\b"
)
_OTHER_TESTS = re.compile(r"(?!test )((sh|bash|node|python3?) )?\S*(test|spec|e2e)")
_MAKE = re.compile(r"(?:make|\$[({]MAKE[)}]) +([\w-]+)$")
_NPM = re.compile(r"(?:npm|pnpm|yarn) +(?:run +)?([\w:-]+)$")
_SCRIPT = re.compile(r"(?:(?:ba)?sh +)?(?:\./)?([\w./-]+\.sh|scripts/[\w-]+)\b")
_DEEPEST = 4


def leaves_suites_unrun(command: str, read: Callable[[str], str], runners: int) -> bool:
    """`runners` is how many kinds were seen to start. `read` gives a file of the project's."""
    folder = found[1] if (found := re.match(r"\(cd '?\./(.*?)'? && ", command)) else ""
    suites = 0
    for step in _steps(command, lambda name: read(join(folder, name)), _DEEPEST):
        if _RUNNER.search(step):
            suites += 2 if re.search(r"\bdo\b", step) else 1  # In a loop.
        elif suites and _OTHER_TESTS.match(step):
            suites += 1
    return suites > max(runners, 1)


def _steps(text: str, read: Callable[[str], str], depth: int) -> Iterator[str]:
    for part in re.split(r"&&|\n", text.replace("\\\n", " ")):
        step = part.strip().strip("@()")
        if inner := depth and _behind(step, read):
            yield from _steps(inner, read, depth - 1)
        elif not step.startswith("#"):
            yield step


def _behind(step: str, read: Callable[[str], str]) -> str:
    """The commands that a make target, a package's script or a shell script stands for."""
    if target := _MAKE.match(step):
        rule = re.search(rf"^{target[1]} *:(.*)((?:\n\t.*)*)", read("Makefile"), re.MULTILINE)
        return "".join(f"make {each}\n" for each in rule[1].split()) + rule[2] if rule else ""
    if name := _NPM.match(step):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            scripts = json.loads(read("package.json"))["scripts"]
            return "\n".join(
                scripts.get(when + name[1], "") for when in ("pre", "", "post")
            ).strip()
    return read(script[1]) if (script := _SCRIPT.match(step)) else ""
