"""Tells which files judge a project: its tests, their configuration and the check's scripts."""

import re
from collections.abc import Collection, Iterable
from enum import Enum, auto

_TEST_FILE = re.compile(
    r"(^|/)(test_[^/]*\.\w+|tests?\.(py|rs|[cm]?[jt]sx?)|[^/]*_(test|tests|unittest|spec)\.\w+"
    r"|[^/]*[.-](test|spec)\.[cm]?[jt]sx?|[^/]*[a-z0-9](Tests?|IT)\.(java|kt|scala|groovy))$"
)
_TEST_FOLDER = re.compile(
    r"(^|/)(tests?|__tests__|__mocks__|__snapshots__|__fixtures__|spec|testdata|testFixtures)/"
)
_TEST_SUPPORT = re.compile(
    r"\.(snap|ambr|golden)$|\.approved\.|(^|/)test[-_]?(utils?|helpers?|support|data)(/|\.\w+$)"
    # Folders of these names may hold the program's own source too.
    r"|(^|/)(fixtures|snapshots|golden|expected)(/.*)?\.(txt|out|jsonl?|ya?ml|csv|xml|html|png)$"
)
_TEST_CONFIG = re.compile(
    r"(^|/)(conftest\.py|\.?pytest\.(ini|toml)|noxfile\.py|(site|user)customize\.py"
    # In the working folder, these would be imported in place of the runner.
    r"|(pytest|unittest)(\.py|/__(init|main)__\.py)"
    r"|(jest|vitest)\.(config|setup|workspace)[^/]*|setupTests\.\w+|\.mocharc[^/]*|\.npmrc"
    r"|junit-platform\.properties|\.mvn/maven\.config|\.cargo/config(\.toml)?|CTestCustom\.cmake)$"
)
_LINT_CONFIG = re.compile(
    r"(^|/)(\.?ruff\.toml|\.?mypy\.ini|\.flake8|eslint\.config\.\w+|\.eslint(rc[^/]*|ignore)"
    r"|tsconfig[^/]*\.json|biome\.jsonc?|\.?clippy\.toml|\.pre-commit-config\.ya?ml)$"
)
_CHECKS_SOMETHING = re.compile(r"(^|[/_.-])(run_?)?(tests?|checks?|lint|verify|ci)([/_.-]|$)", re.I)
_SCRIPT = re.compile(r"(^|/)[^/.]+(\.(sh|bash|py|[cm]?js|ts|rb|pl))?$")
_WORD = re.compile(r"[\w./-]+")


class Role(Enum):
    """What a file is to the checks."""

    TESTS = auto()
    """It defines tests, and nothing else rests on it."""
    SUPPORT = auto()
    """Any test may rest on it: a fixture, a helper, a configuration, or a script that runs them."""
    LINT_CONFIG = auto()


def role_of(path: str, scripts: Collection[str] = ()) -> Role | None:
    """None for a file that is judged, and judges nothing."""
    if path in scripts or configures_tests(path):
        return Role.SUPPORT
    if _LINT_CONFIG.search(path):
        return Role.LINT_CONFIG
    if _TEST_FILE.search(path):
        return Role.TESTS
    return Role.SUPPORT if _TEST_FOLDER.search(path) or _TEST_SUPPORT.search(path) else None


def configures_tests(path: str) -> bool:
    """Whether a runner loads it unasked, as pytest does a `conftest.py`."""
    return bool(_TEST_CONFIG.search(path))


def scripts_among(paths: Iterable[str], commands: Iterable[str]) -> set[str]:
    """The files that these commands run in order to check. A command may also name its subject."""
    words = {word.removeprefix("./") for command in commands for word in _WORD.findall(command)}
    named = (path for path in paths if any(f"/{path}".endswith(f"/{word}") for word in words))
    return {path for path in named if _SCRIPT.search(path) and _CHECKS_SOMETHING.search(path)}
