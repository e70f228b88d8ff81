"""Detects a project's own commands from its files: those that test it, and those that set it up."""

import re
import shlex
from collections.abc import Callable, Iterable
from contextlib import suppress

from pleach.engine.events import Snapshot
from pleach.workspace.files.paths import join
from pleach.workspace.packages import Package, find_packages, within
from pleach.workspace.project import Project

LOCK_FILES = {
    "uv.lock": "uv sync --inexact",
    "poetry.lock": "poetry lock && poetry install",
    "package-lock.json": "npm install",
    "pnpm-lock.yaml": "pnpm install --no-frozen-lockfile",
    "yarn.lock": "yarn install",
    "Cargo.lock": "cargo fetch",
    "go.sum": "go mod tidy",
    "Gemfile.lock": "bundle install",
}
"""Each with the command that brings it, and what is installed, in line with the manifest."""

MANIFESTS = frozenset(
    {
        *LOCK_FILES,
        *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "Pipfile.lock", "pdm.lock"),
        *("requirements.txt", "requirements.in", "requirements-dev.txt", "requirements_dev.txt"),
        *("requirements-test.txt", "dev-requirements.txt", "test-requirements.txt"),
        *("constraints.txt", "pylock.toml", "environment.yml", "environment.yaml"),
        *("package.json", "npm-shrinkwrap.json", "pnpm-workspace.yaml", "bun.lock", "bun.lockb"),
        *("Cargo.toml", "go.mod", "go.work", "go.work.sum", "Gemfile"),
        *("pom.xml", "build.gradle", "build.gradle.kts", "libs.versions.toml", "gradle.lockfile"),
        *("composer.json", "composer.lock", "Podfile", "Podfile.lock", "bower.json"),
    }
)
"""The names of the files that declare dependencies."""

_PYTHON_TEST = re.compile(r"(^|/)(test_[^/]*|[^/]*_test)\.py$")
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "pytest.ini")


def detect_tests(project: Project, snapshot: Snapshot) -> list[str]:
    packages = find_packages(project, snapshot)
    if re.search(r"^test *:", packages[0].text("Makefile"), re.MULTILINE):
        return ["make test"]
    commands = []
    for detect in _DETECTORS:
        covered: list[str] = []
        for package in packages:
            if not join(package.folder, "").startswith(tuple(covered)) and (
                found := detect(package)
            ):
                covered.append(join(package.folder, ""))
                commands.append(package.within(found))
    # A few scripts with tests beside them have no manifest.
    return commands or [command for command in [_python_tests(packages[0])] if command]


def detect_setup(project: Project, snapshot: Snapshot, locks: Iterable[str] = ()) -> str | None:
    """It covers `locks` too, wherever they are."""
    commands: list[str] = []
    for package in find_packages(project, snapshot):
        found = [command for name, command in LOCK_FILES.items() if package.has(name)]
        locked = package.has("uv.lock") or package.has("poetry.lock")
        if package.virtualenv and package.has("requirements.txt") and not locked:
            found.append(f"{package.virtualenv}/bin/python -m pip install -r requirements.txt")
        commands += (package.within(command) for command in found)
    for folder, _, name in (path.rpartition("/") for path in locks):
        commands.append(within(folder, LOCK_FILES[name]))
    return " && ".join(dict.fromkeys(commands)) or None


def _python_package(package: Package) -> str | None:
    return _python_tests(package) if any(map(package.has, _PYTHON_MANIFESTS)) else None


def _python_tests(package: Package) -> str | None:
    tests = package.files(_PYTHON_TEST)
    if not tests and "unittest" not in package.text("tests.py"):
        return None
    python = "python3"
    if package.virtualenv:
        python = f"{package.virtualenv}/bin/python"
    elif package.has("uv.lock") or package.has("poetry.lock"):
        python = "uv run python" if package.has("uv.lock") else "poetry run python"
    if not tests:  # Only unittest finds a file of that name.
        return f"{python} -m unittest"
    configured = package.has("pytest.ini") or "pytest" in "".join(
        map(package.text, _PYTHON_MANIFESTS)
    )
    if configured or not all("unittest" in package.text(test) for test in tests[:20]):
        return f"{python} -m pytest -q"
    start = min(tests, key=lambda test: test.count("/")).rpartition("/")[0]
    if not start or package.has(f"{start}/__init__.py"):
        return f"{python} -m unittest"
    return f"{python} -m unittest discover -s {shlex.quote(start)}"


def _node_tests(package: Package) -> str | None:
    with suppress(LookupError, TypeError):
        if "no test specified" not in package.package_json["scripts"]["test"]:
            tools = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn"}
            return f"{next((tools[lock] for lock in tools if package.has(lock)), 'npm')} test"
    return None


def _given(manifest: str, command: str) -> Callable[[Package], str | None]:
    return lambda package: command if package.has(manifest) else None


_DETECTORS = (
    _python_package,
    _node_tests,
    _given("Cargo.toml", "cargo test"),
    _given("go.mod", "go test ./..."),
    _given("pom.xml", "mvn -q test"),
    _given("gradlew", "./gradlew test"),
)
