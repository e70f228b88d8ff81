"""Which commands would leave tests unrun after an old failure."""

import json

import pytest

from pleach.evidence.chained_suites import leaves_suites_unrun
from tests.rig.model import bash


def npm(**scripts):
    return {"package.json": json.dumps({"scripts": scripts})}


@pytest.mark.parametrize(
    ("command", "files", "runners", "is_cut_short"),
    [
        ("python3 -m pytest -q", {}, 1, False),
        ("make test", {"Makefile": "test: build\n\tpytest tests\n\trm -f test.db\n"}, 1, False),
        ("make test", {"Makefile": "test: a b\na:\n\tpytest a\nb:\n\t@pytest b\n"}, 1, True),
        ("make test", {"Makefile": "test:\n\tpytest\n\t./smoke_test.sh\n"}, 1, True),
        ("make test", {"Makefile": "test:\n\tsh ci.sh\n", "ci.sh": "pytest\ngo test ."}, 1, True),
        ("make test", {"Makefile": "test:\n\tpytest\n\tgo test .\n"}, 2, False),
        ("npm test", npm(test="tsc && mocha && npm run lint", lint="eslint test"), 1, False),
        ("npm test", npm(test="jest", posttest="npm run e2e", e2e="mocha"), 1, True),
        ("(cd ./web && npm test)", {"web/package.json": "[]"}, 1, False),
    ],
)
def test_suites_are_counted_through_rules_and_scripts(command, files, runners, is_cut_short):
    assert leaves_suites_unrun(command, lambda name: files.get(name, ""), runners) == is_cut_short


def test_a_regression_behind_an_old_failure_in_an_earlier_suite_is_not_published(user, model):
    user.commit(
        {
            "Makefile": "test:\n\tpytest test_a.py\n\tpytest test_b.py\n",
            "test_a.py": "def test_red():\n    assert False\n",
            "test_b.py": "import os\ndef test_b():\n    assert not os.path.exists('broken')\n",
        }
    )
    model.on("the goal", bash("touch broken"))
    held = user.pleach("do", "the goal", "--mode", "serial", "--yes", expect=3)
    assert ("may keep its later suites from running" in held.text, user.has("broken")) == (
        True,
        False,
    )
