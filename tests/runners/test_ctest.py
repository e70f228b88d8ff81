"""CTest, by name and behind CMake's `test` target."""

import pytest

from tests.rig.projects_compiled import CMAKE

STATUSES = {
    "is_wrong": "failed",
    "Calc.Adds": "passed",
    "adds (a+b)": "passed",
    "unbuilt": "failed",
    "skips": "skipped",
    "later": "skipped",
}


@pytest.mark.slow
def test_ctest_reports_each_test_however_it_is_started(probed, stranger):
    whole = probed("cmake -B build && ctest --test-dir build --stop-on-failure", CMAKE)

    assert (whole.returncode, whole.report.runners) == (8, ["ctest"]), whole.output
    assert whole.report.statuses == STATUSES
    assert whole["is_wrong"].message.endswith("got 4, want 5")
    assert whole["Calc.Adds"].name == "Adds"
    assert "pleach_shims" not in (stranger.project / "build/CMakeCache.txt").read_text()

    makefile = {"Makefile": "check:\n\t$(MAKE) -C build test\n"}
    ninja = "cmake -G Ninja -B other && cmake --build other --target test"
    for command in ("make check", "cmake --build build --target test", ninja):
        alone = probed(command, makefile, only=[whole["adds (a+b)"]])
        assert (alone.returncode, alone.report.statuses) == (0, {"adds (a+b)": "passed"}), command
