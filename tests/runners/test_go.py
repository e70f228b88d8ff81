"""`go test`, behind the shim."""

import os
import shutil
from functools import partial
from pathlib import Path

import pytest

from tests.rig.projects_compiled import GO, GO_TROUBLE
from tests.rig.user import REAL_ENVIRONMENT

pytestmark = pytest.mark.slow
FILE = "calc/calc_test.go"


@pytest.fixture
def go(probed):
    found = shutil.which("go", path=REAL_ENVIRONMENT["PATH"])
    assert found, "this needs Go"
    real = Path(os.path.realpath(found))
    return partial(probed, path=[real.parent], readable=[real.parent.parent])


def test_go_reports_each_test_whatever_else_breaks_and_runs_only_what_is_asked(go):
    makefile = {"Makefile": "test:\n\tgo test -failfast ./...\n"}
    # A sandbox's home does not last, and a cold cache takes longer than the tests.
    cached = "export GOCACHE=$PWD/.cache; "
    whole = go(f"{cached}make test", GO | GO_TROUBLE | makefile)

    assert (whole.returncode, whole.report.runners) == (2, ["go"]), whole.output
    assert whole.report.statuses == {
        f"{FILE}::TestAdd": "failed",
        f"{FILE}::TestAdd/small_numbers": "passed",
        f"{FILE}::TestAdd/wrong": "failed",
        f"{FILE}::TestSign": "passed",
        f"{FILE}::TestLater": "skipped",
        "./broken": "failed",
        "crash/crash_test.go::TestPanics": "failed",
        "crash/crash_test.go::TestAfter": "passed",
    }
    wrong = whole[f"{FILE}::TestAdd/wrong"]
    assert (wrong.name, wrong.file, wrong.line) == ("TestAdd", FILE, 8)
    assert wrong.message == "calc_test.go:8: got 4, want 5"
    assert whole["./broken"].is_load_error
    assert "missing" in whole["./broken"].message
    assert "out of stock" in whole["crash/crash_test.go::TestPanics"].message
    assert "--- FAIL: TestAdd/wrong" in whole.output
    assert '"Action"' not in whole.output

    alone = go(f"{cached}make test", only=[whole[f"{FILE}::TestSign"]])
    assert (alone.returncode, alone.report.statuses) == (0, {f"{FILE}::TestSign": "passed"})

    measured = go(f"{cached}cd calc && go test -run Sign", watched=["calc/calc.go", "notes.md"])
    assert measured.report.unrun_lines == {"calc/calc.go": [4, 10]}
    assert "coverage" not in measured.output
