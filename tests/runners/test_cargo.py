"""`cargo test`, behind the shim."""

import subprocess
from functools import partial
from pathlib import Path

import pytest

from tests.rig.projects_compiled import CARGO, CARGO_TROUBLE
from tests.rig.user import REAL_ENVIRONMENT

pytestmark = pytest.mark.slow
UNIT = "calc/src/lib.rs::sums::tests"
STATUSES = {
    f"{UNIT}::adds": "passed",
    f"{UNIT}::is_wrong": "failed",
    f"{UNIT}::later": "skipped",
    "calc/src/sums.rs - sums::add": "passed",
    "calc/src/sums.rs - sums::add #2": "skipped",
    "shop/tests/till.rs::adds": "passed",
}


@pytest.fixture
def cargo(probed):
    asked = subprocess.check_output(["rustc", "--print=sysroot"], env=REAL_ENVIRONMENT, text=True)
    toolchain = Path(asked.strip())
    return partial(probed, path=[toolchain / "bin"], readable=[toolchain])


def test_cargo_reports_each_test_whatever_else_breaks_and_runs_only_what_is_asked(cargo):
    whole = cargo("cargo test -q", CARGO)

    assert (whole.returncode, whole.report.runners) == (101, ["cargo"]), whole.output
    assert whole.report.statuses == STATUSES
    wrong = whole[f"{UNIT}::is_wrong"]
    assert (wrong.name, wrong.file, wrong.line) == ("is_wrong", "calc/src/sums.rs", 19)
    assert wrong.message.endswith("left: 4\n right: 5")
    assert "test result: FAILED. 1 passed; 1 failed" in whole.output
    assert '"reason"' not in whole.output

    alone = cargo("cargo test", only=[whole[f"{UNIT}::adds"]])
    assert (alone.returncode, alone.report.statuses) == (0, {f"{UNIT}::adds": "passed"})

    troubled = cargo("cd shop && cargo test", CARGO_TROUBLE)
    assert troubled.report.statuses == {
        "shop/tests/broken.rs": "failed",
        "shop/tests/crash.rs::aborts": "failed",
        "shop/tests/crash.rs::aborts_not": "passed",
        "shop/tests/till.rs::adds": "passed",
    }
    broken = troubled["shop/tests/broken.rs"]
    assert (broken.is_load_error, broken.file, broken.line) == (True, "shop/tests/broken.rs", 3)
    assert "cannot find function `missing`" in broken.message
