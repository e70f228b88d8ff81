"""Maven, from the reports of Surefire and Failsafe."""

import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from pleach.runners.junit import read_junit
from pleach.runners.results import TestResult
from pleach.runners.shims import JunitFile, Shimmed, if_project_has, shim_on_path
from pleach_sandbox.system import PYTHON

_FRAMEWORK = re.compile(
    r"^\s+at (org\.(junit|testng|apache\.maven)|junit|java|jdk|sun)[./].*\n?", re.MULTILINE
)


def exports(hooks: Path) -> str:
    """PATH cannot reach `./mvnw`. A function can, but not inside a script or a recipe."""
    if sys.platform == "win32":
        return ":"
    start = shlex.join([PYTHON, "-ISB", str(hooks / "pleach_shims")])
    function = (
        f'./mvnw() {{ if [ -x mvnw ]; then {start} maven "${{LC_CTYPE:-}}" ./mvnw "$@"; '
        'else command ./mvnw "$@"; fi; }'
    )
    afterwards = f'{start} maven_leftovers "" mvn'
    wrapper = (
        f"case ${{BASH_VERSION:+bash}}:${{SHELLOPTS:-}} in *posix*) ;; "
        f"bash:*) eval {shlex.quote(function)} ;; esac; trap {shlex.quote(afterwards)} EXIT"
    )
    return f"{shim_on_path(hooks, 'mvn')}; {if_project_has(['mvnw'], wrapper)}"


def _results(report: JunitFile) -> Iterator[TestResult]:
    prefix = f"{report.folder}::" if report.folder else ""
    for case in read_junit(report.xml.encode()) or ():
        file = report.sources.get(case.classname)
        # As when a class cannot be set up, and none of its tests is listed.
        is_whole = case.name in ("", case.classname, "initializationError")
        whole = case.classname if is_whole else f"{case.classname}.{case.name}"
        name = case.classname.rpartition(".")[2] if is_whole else re.split(r"[(\[{]", case.name)[0]
        has_failed = case.status == "failed"
        trace = _FRAMEWORK.sub("", case.trace or case.reason).strip() if has_failed else ""
        at = re.search(rf"\({re.escape(Path(file).name)}:(\d+)\)", trace) if file else None
        yield TestResult(
            "maven",
            prefix + re.sub(r"(?<=[\w;])@[0-9a-f]{5,8}\b", "", whole),  # An object's address.
            name.strip() or case.name,
            case.status,
            file,
            int(at[1]) if at else None,
            trace[:2_000],
            is_load_error=is_whole and has_failed,
        )


read = Shimmed("maven", "mvn", _results).read
