"""Runs Maven through all its modules, and gathers the reports that this build wrote."""

import html
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from .call import Call, plain, show, source

_TESTING = re.compile(
    r"test|(prepare-)?package|(post-)?integration-test|verify|install|deploy"
    r"|.*(surefire|failsafe).*:(test|integration-test)(@.*)?"
)
# These would hand on what has failed its tests, if failures did not stop the build.
_HANDING_ON = re.compile(r"install|deploy|[^-].*:(?!test|report|check|verify|prepare-agent)[^:]*")
_VALUED = ("-pl", "--projects", "-rf", "--resume-from", "-P", "-f", "--file", "-D", "-s", "-T")
_FAILING = re.compile(
    r"There (are|were) test failures|There was a timeout|The forked VM terminated"
)
_BROKEN = re.compile(
    r"^\[ERROR\] Failed to execute goal \S+:(?:test-?)?compile \S+ on project (\S+): "
    r"(.*?)(?=^\[ERROR\] Failed to execute|-> \[Help|\Z)",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_NOT_SEARCHED = {"node_modules", "src", "classes", "test-classes"}
_SOURCES = (".java", ".kt", ".groovy", ".scala")


def run(call: Call) -> None:
    words = call.arguments
    goals = [w for w, before in zip(words, ["", *words], strict=False) if before not in _VALUED]
    if not any(map(_TESTING.fullmatch, goals)) or re.search(
        r"-D ?(skipTests|maven\.test\.skip)(=true)?( |$)", " ".join(words)
    ):
        return
    call.begin("maven")
    poms = {path.parent: source(path) for path in files(call.root, "pom.xml")}
    own = " ".join([*words, source(".mvn/maven.config"), *poms.values()])
    added = [] if re.search(r"-fn\b|--fail-never", own) else ["--fail-at-end"]
    # Even so, a module's failure would skip each module that needs it.
    goes_on = len(poms) > 1 and not (
        re.search(r"(?i)test\.?failure\.?ignore|-fn\b|--fail-never", own)
        or any(map(_HANDING_ON.fullmatch, goals))
    )
    added += ["-Dmaven.test.failure.ignore=true"] * goes_on
    if (wanted := call.wanted()) is not None:
        if not wanted:
            call.status = 0
            return
        # `-Dtest` would give Surefire the tests that are Failsafe's.
        if {*filter(_TESTING.fullmatch, goals)} == {"test"} and not re.search(r"-D ?test=", own):
            added += _narrowing(call, wanted)
    before = {path: path.stat().st_mtime_ns for path in files(call.root, r"TEST-.*\.xml")}
    kept = [word for word in words if word not in ("-ff", "--fail-fast")]
    errors, has_failed = "", False
    for line, _ in call.lines([*added, *kept, "-Dsurefire.skipAfterFailureCount=0"]):
        has_failed |= goes_on and "ERROR" in line and bool(_FAILING.search(line))
        show(line.replace("BUILD SUCCESS", "BUILD FAILURE") if has_failed else line)
        errors += plain(line) if "ERROR" in line else ""
    reports = files(call.root, r"TEST-.*\.xml")
    fresh = [path for path in reports if path.stat().st_mtime_ns != before.get(path)]
    has_failures = record(call, fresh)
    if goes_on and (has_failures or has_failed):
        call.status = call.status or 1
    broken = _BROKEN.findall(errors)
    for artifact, message in broken:
        folders = (folder for folder, pom in poms.items() if _artifact(pom) == artifact)
        label = call.relative(next(folders, call.root / artifact) / "pom.xml")
        call.test(label, artifact, "failed", message.replace("[ERROR] ", ""), is_load_error=True)
    if "The forked VM terminated" in errors:
        message = errors[errors.index("The forked VM terminated") :].partition("\tat ")[0]
        call.test("Surefire's JVM", "JVM", "failed", message, is_load_error=True)
    elif not (fresh or broken) and (call.status or "disableXmlReport" in own):
        call.withdraw()  # It never came to the tests, or says nothing of them.


def record(call: Call, reports: Sequence[Path]) -> bool:
    """Returns whether any test has failed."""
    has_failures = False
    for path in sorted(reports):
        module = next((p for p in path.parents if (p / "pom.xml").is_file()), call.root)
        # They hold the whole environment of the JVM, and much else that is of no use.
        xml = re.sub(r"(?s)<properties>.*?</properties>", "", source(path), count=1)
        names = {*map(html.unescape, re.findall(r'<testcase [^>]*?classname="([^"]*)"', xml))}
        found = {name: _source_of(module, name) for name in names}
        sources = {name: call.relative(file) for name, file in found.items() if file}
        call.record(junit={"xml": xml, "folder": call.relative(module), "sources": sources})
        has_failures |= bool(
            re.search(r"<(failure|error)\b", re.sub(r"(?s)<!\[CDATA\[.*?]]>", "", xml))
        )
    return has_failures


def files(root: Path, pattern: str) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if name[0] != "." and name not in _NOT_SEARCHED]
        yield from (Path(folder, name) for name in names if re.fullmatch(pattern, name))


def _narrowing(call: Call, wanted: Sequence[Any]) -> list[str]:
    methods: dict[str, set[str]] = {}
    for test in wanted:
        if not test["file"]:
            return []
        # A name with parameters, or a title, is not one that every Surefire can select.
        stem, name = Path(test["file"]).stem, test["name"]
        is_plain = test["id"].endswith(f"{stem}.{name}") and re.search(
            rf"\b{re.escape(name)}\(\)", source(call.root / test["file"])
        )
        methods.setdefault(stem, set()).add(name if is_plain else "")
    patterns = (
        f"{stem},{stem}$*" if "" in names else f"{stem}#{'+'.join(sorted(names))}"
        for stem, names in methods.items()
    )
    lenient = ["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"]
    return [f"-Dtest={','.join(patterns)}", *lenient]


def _artifact(pom: str) -> str | None:
    found = re.search(r"<artifactId>\s*([^<\s]+)", re.sub(r"(?s)<parent>.*?</parent>", "", pom))
    return found[1] if found else None


def _source_of(module: Path, classname: str) -> Path | None:
    *package, name = classname.partition("$")[0].split(".")
    same = _sources(module).get(name, [])
    exact = (path for path in same if path.parent.match("/".join(["*", *package])))
    return next(exact, same[0] if len(same) == 1 else None)


@cache
def _sources(module: Path) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in (*module.glob("src/**/*.*"), *module.glob("test*/**/*.*")):
        if path.suffix in _SOURCES:
            found.setdefault(path.stem, []).append(path)
    return found
