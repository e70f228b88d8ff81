"""Maven, offline, with Debian's Surefire and JUnit. `wider_jvm.py` has the slower cases."""

import pytest

from tests.rig.projects_compiled import JAVA_STATUSES, MAVEN

STALE = '<testsuite><testcase classname="shop.GoneTest" name="was"/></testsuite>'


@pytest.mark.slow
def test_maven_reports_every_module_past_a_failure_and_nothing_stale(probed):
    stale = {"calc/target/surefire-reports/TEST-shop.GoneTest.xml": STALE}
    whole = probed("mvn -q test", MAVEN | stale)

    assert (whole.returncode, whole.report.runners) == (1, ["maven"]), whole.output
    assert whole.report.statuses == JAVA_STATUSES | {"broken/pom.xml": "failed"}, whole.output
    wrong = whole["calc::shop.CalcTest.isWrong"]
    assert (wrong.name, wrong.line) == ("isWrong", 9)
    assert wrong.file == "calc/src/test/java/shop/CalcTest.java"
    assert "expected:<5> but was:<4>" in wrong.message
    assert whole["broken/pom.xml"].is_load_error
    assert "cannot find symbol" in whole["broken/pom.xml"].message
