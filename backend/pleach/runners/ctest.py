"""CTest, started by name or through the `test` target of a CMake build."""

import re
from collections.abc import Iterator
from pathlib import Path

from pleach.runners.junit import read_junit
from pleach.runners.results import TestResult
from pleach.runners.shims import JunitFile, Shimmed, if_project_has, shim_on_path

_GOOGLE_TEST = re.compile(r"[\w/]*[A-Z][\w/]*\.(\w{3,})(/.*)?")


def exports(hooks: Path) -> str:
    # A project without CMake has nothing put between it and `make`.
    builders = "; ".join(shim_on_path(hooks, name) for name in ("cmake", "make", "ninja"))
    return f"{shim_on_path(hooks, 'ctest')}; {if_project_has(['CMakeLists.txt'], builders)}"


def _results(file: JunitFile) -> Iterator[TestResult]:
    for case in read_junit(file.xml.encode()) or ():
        status = case.status
        # A test whose program is missing, or whose fixture failed, is listed as skipped too.
        if (
            status == "skipped"
            and case.reason
            and not case.reason.startswith(("SKIP_", "Disabled"))
        ):
            status = "failed"
        message = f"{case.reason}\n{case.output}".strip() or "It failed, and printed nothing."
        found = _GOOGLE_TEST.fullmatch(case.name)
        yield TestResult(
            "ctest",
            f"{file.folder}::{case.name}" if file.folder else case.name,
            found[1] if found else case.name,
            status,
            message=message[-2_000:] if status == "failed" else "",
        )


read = Shimmed("ctest", "ctest", _results).read
