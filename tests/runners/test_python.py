"""pytest, unittest and Django report each test, behind whatever command starts them."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from pleach.evidence.comparison import REWRITTEN, compare
from pleach.runners.python import keeping_hook
from tests.rig.projects_python import DJANGO, MARKED, PYTEST, SHOP, TOOLS, UNITTEST

WITH_TOOLS = {"path": [TOOLS / "bin"]}
PYTEST_STATUSES = {
    "src/shop.py::shop.price": "passed",
    "tests/test_broken.py": "failed",
    "tests/test_shop.py::test_wrong": "failed",
    "tests/test_shop.py::test_each[tests/test_shop.py]": "passed",
    "tests/test_shop.py::test_each[<object object>]": "passed",
    "tests/test_shop.py::TestMarks::test_skipped": "skipped",
    "tests/test_shop.py::TestMarks::test_expected": "skipped",
    "tests/test_shop.py::test_leak": "failed",
    "tests/test_shop.py::test_parts": "failed",
    "tests/test_shop.py::test_parts [count=1]": "failed",
    "tests/test_shop.py::test_nested": "passed",
}
UNITTEST_STATUSES = {
    "tests.test_broken": "failed",
    "tests.test_shop.Prices.test_wrong": "failed",
    "tests.test_shop.Prices.test_right": "passed",
    "tests.test_shop.Prices.test_parts": "failed",
    "tests.test_shop.Prices.test_parts (count=1)": "failed",
    "tests.test_shop.Prices.test_skipped": "skipped",
    "tests.test_shop.Prices.test_expected": "skipped",
    "tests.test_shop.Stock.test_count": "failed",
}
CRASH = "import os\ndef test_crash():\n    os._exit(0)\n"


def place(test):
    return test.name, test.file, test.line


def test_pytest_reports_every_test_despite_failing_fast_and_then_only_some(probed):
    files = PYTEST | {"Makefile": f"test:\n\tPYTHONPATH=src {sys.executable} -m pytest\n"}
    ran = probed("make test", files)
    assert (ran.returncode, ran.report.runners) == (2, ["pytest"])
    assert ran.report.statuses == PYTEST_STATUSES, ran.output
    wrong, broken = ran["tests/test_shop.py::test_wrong"], ran["tests/test_broken.py"]
    assert place(wrong) == ("test_wrong", "tests/test_shop.py", 10)
    assert wrong.message.startswith("assert 3 == 4")
    assert wrong.message.endswith("tests/test_shop.py:10: assert price(1) == 4")
    assert (broken.is_load_error, broken.file, broken.line) == (True, "tests/test_broken.py", 2)
    assert "In teardown: OSError: still open" in ran["tests/test_shop.py::test_leak"].message
    assert "count=1" in ran["tests/test_shop.py::test_parts"].message
    assert "assert 3 == 4" in ran.output

    each = ran["tests/test_shop.py::test_each[<object object>]"]
    only = [each, replace(each, id="tests/test_new.py::test_new", file="tests/test_new.py")]
    again = probed(
        "export PYTHONPATH=src; pytest src && cd tests && PYTHONPATH=../src pytest", only=only
    )
    assert (again.returncode, again.report.statuses) == (0, {each.id: "passed"}), again.output


def test_a_broken_conftest_and_a_test_that_ends_the_process_are_failures(probed):
    files = {"a/conftest.py": "import missing\n", "b/test_crash.py": CRASH}
    ran = probed("(cd a && pytest); cd b && pytest", files)
    assert ran.report.statuses == {"a": "failed", "b/test_crash.py::test_crash": "failed"}
    assert (ran["a"].is_load_error, ran["a"].file) == (True, None)
    assert ran["a"].message.endswith("'missing'\na/conftest.py:1: import missing")


def test_unittest_reports_from_a_script_that_has_its_own_path_and_sitecustomize(probed):
    script = "export PYTHONPATH=src\npython -m unittest -f\n"
    files = {"check.sh": script, "src/sitecustomize.py": "print('customized')"}
    ran = probed("sh check.sh", UNITTEST | files)
    assert (ran.returncode, ran.report.runners) == (1, ["unittest"])
    assert ran.report.statuses == UNITTEST_STATUSES, ran.output
    assert "customized" in ran.output
    wrong, broken = ran["tests.test_shop.Prices.test_wrong"], ran["tests.test_broken"]
    assert place(wrong) == ("test_wrong", "tests/test_shop.py", 8)
    assert wrong.message.startswith("AssertionError: 3 != 4")
    assert (broken.is_load_error, broken.file, broken.line) == (True, "tests/test_broken.py", 2)
    assert "(count=1)" in ran["tests.test_shop.Prices.test_parts"].message
    assert "In setUpClass: OSError: no warehouse" in ran["tests.test_shop.Stock.test_count"].message

    assert probed("sh check.sh", only=[wrong]).report.statuses == {wrong.id: "failed"}
    named = probed("PYTHONPATH=src python -m unittest tests.test_broken tests.test_shop")
    assert named.report.statuses == UNITTEST_STATUSES
    twice = probed("for n in 1 2; do PYTHONPATH=src python tests/test_shop.py -k right; done")
    assert [*twice.report.statuses] == [
        f"tests/test_shop.Prices.test_right{n}" for n in ("", " #2")
    ]


def test_python_that_runs_no_tests_reports_no_runner(probed):
    code = "import sys, unittest.mock; print([p for p in sys.path if 'hooks' in p])"
    ran = probed(f'python -c "{code}"', {"shop.py": SHOP}, watched=["shop.py"])
    assert (ran.output, ran.report.runners, ran.report.unrun_lines) == ("[]\n", [], {})


@pytest.mark.parametrize(
    "command", ["grep PYTHONPATH=src Makefile", "PYTHONPATH= pytest", "MYPYTHONPATH=a b"]
)
def test_only_a_value_for_pythonpath_is_rewritten(command):
    assert keeping_hook(command) == command


@pytest.mark.slow
def test_xdist_reports_a_retry_and_the_lines_that_no_worker_ran(probed):
    retried = "import os, pytest\n@pytest.mark.flaky(reruns=1)\ndef test_retried():\n"
    retried += "    assert os.path.exists('/tmp/once') or open('/tmp/once', 'w').close()\n"
    files = {"tests/test_retried.py": retried, "lib/unused.py": "# Unused.\nA = 1\n"}
    command = "PYTHONPATH=src pytest -n 2 -k 'not each' src tests"
    watched = ["src/shop.py", "lib/unused.py", "README.md"]
    ran = probed(command, PYTEST | files, watched=watched, **WITH_TOOLS)
    expected = {name: status for name, status in PYTEST_STATUSES.items() if "each" not in name}
    assert ran.report.statuses == expected | {"tests/test_retried.py::test_retried": "passed"}
    assert ran.report.unrun_lines == {"src/shop.py": [7, 14], "lib/unused.py": [2]}


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "pytest --cov=src -k each",
        "coverage run -m pytest -k each; coverage report --include='src/*'",
    ],
)
def test_the_projects_own_coverage_is_left_as_it_is(probed, command):
    ran = probed(f"export PYTHONPATH=src; {command}", PYTEST, watched=["src/shop.py"], **WITH_TOOLS)
    assert ran.report.unrun_lines == {"src/shop.py": [7, 14]}, ran.output
    assert "src/shop.py 6 2 67%" in " ".join(ran.output.split())


@pytest.mark.slow
def test_django_reports_from_parallel_workers_and_then_only_some(probed):
    command = "cd site && python manage.py test --parallel 2 --failfast"
    files = {f"site/{name}": text for name, text in DJANGO.items()}
    ran = probed(command, files, watched=["site/shop/models.py"], **WITH_TOOLS)
    assert (ran.returncode, ran.report.runners) == (1, ["django"])
    assert ran.report.statuses == {
        "site/shop.tests.Prices.test_dear": "failed",
        "site/shop.tests.Prices.test_right": "passed",
        "site/shop.tests.Stock.test_count": "passed",
    }, ran.output
    dear, count = ran["site/shop.tests.Prices.test_dear"], ran["site/shop.tests.Stock.test_count"]
    assert place(dear) == ("test_dear", "site/shop/tests.py", 8)
    assert dear.message.startswith("AssertionError: 3 != 4")
    assert ran.report.unrun_lines == {"site/shop/models.py": [9]}

    again = probed(command, only=[count], **WITH_TOOLS)
    assert (again.returncode, again.report.statuses) == (0, {count.id: "passed"}), again.output


def test_lines_are_marked_unnoticed_and_what_ran_unseen_is_left_out(probed):
    ran = probed("python -m unittest && find . -name '*.pyc'", MARKED, watched=[*MARKED])
    assert (ran.returncode, {*ran.report.statuses.values()}) == (0, {"passed"}), ran.output
    assert "stock." not in ran.output
    assert ran.report.unrun_lines == {
        "stock.py": [20, 33],
        "shop.py": [7],
        "unused.py": [1],
        "test_it.py": [],
    }
    test = "import subprocess, sys, unittest\nclass T(unittest.TestCase):\n  def test_it(self):\n"
    test += "    subprocess.run([sys.executable, '-c', 'import unused'], env={}, check=True)\n"
    blind = probed("python -m unittest blind", {"blind.py": test}, watched=["unused.py"])
    assert (blind.returncode, blind.report.runners, blind.report.unrun_lines) == (
        0,
        ["unittest"],
        {},
    )


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_an_old_failing_subtest_hides_no_new_one_and_is_not_gone_once_mended(probed, runner):
    def observe(wrong, only=()):
        test = f"""\
import unittest
class T(unittest.TestCase):
    def test_it(self):
        for n in range(3):
            with self.subTest(n=n, of=object()):
                assert n not in {wrong}
        assert "end" not in {wrong}
"""
        ran = probed(f"python -B -m {runner}", {"test_it.py": test}, only=only)
        return SimpleNamespace(report=ran.report, check=SimpleNamespace(passed=not ran.returncode))

    before, now = observe([0, 1]), observe([1, 2, "end"])
    found = compare(now, before, None, None, is_named=False)
    labels = [test.id.partition(" ")[2] for test in found.failing]
    assert labels == ["(n=2, of=<object object>)", "(outside its subtests)"]
    assert (len(found.failed_before), found.altered) == (2, [])
    weakened = compare(before, before, now, None, is_named=False)
    assert [(t.id, fate) for t, fate in weakened.altered] == [
        (t.id, REWRITTEN) for t in found.failing
    ]
    again = observe([1], only=found.failing).report.statuses
    assert [again[test.id] for test in found.failing] == ["passed", "passed"]


def test_pytest_that_only_collects_is_no_runner(probed):
    files = {
        "a/conftest.py": "import missing\n",
        "b/test_broken.py": "def (",
        "b/test_it.py": CRASH,
    }
    ran = probed("(cd a && pytest --collect-only); pytest --co b", files)
    assert (ran.returncode != 0, ran.report.runners, ran.report.tests) == (True, [], [])
