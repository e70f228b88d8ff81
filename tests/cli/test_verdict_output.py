"""The verdict in a terminal: in brief, in full, and in the diff."""

import re

from tests.cli.test_command_line import on_a_terminal
from tests.rig.model import PLANNER, plan
from tests.rig.user import task
from tests.rig.verdicts import CODE, weaken_a_test


def test_the_summary_names_an_altered_test_and_the_diff_marks_only_for_a_person(user, model):
    weaken_a_test(user, model, "do edit")
    model.on(PLANNER, plan(task("edit", changes_tests=["other.test.js"])))

    held = user.pleach("do", "a goal", "--no-review", expect=3)

    verdict = user.pleach("show", "last", "--verdict", "--json").json
    assert "1 failed before, 1 weakened" in verdict["summary"]
    assert f"Verdict: {verdict['summary']}\n" in held.out
    assert "edit may change these tests: other.test.js" in held.out
    assert "! npm test  had no new failure" in held.out
    assert "removed or weakened tests, and had 1 repair" in held.out
    assert "calc.test.js:5  passes only because it was changed" in held.err
    assert held.text.count('+test("adds", () => assert.equal(calc.add(1, 2), 4));') == 1
    assert "ERR_ASSERTION" not in held.text

    whole = user.pleach("show", "last", "--verdict").out
    assert all(part["text"] in whole for part in verdict["parts"])
    assert "ERR_ASSERTION" in whole
    assert f"\n  {CODE}:4" in whole

    screen = re.sub(r"\x1b\[[\d;]*m", "", on_a_terminal(user, "diff", "last")[1])
    marked = [row for row in screen.splitlines() if row.endswith("◂ untested")]
    assert len(marked) == len(verdict["untested"][CODE])
    assert "negative" in marked[0]
    user.write({"patch": user.pleach("diff", "last").out}, user.home)
    user.git("apply", user.home / "patch")
    assert "negative" in user.read(CODE)
    assert "untested" not in user.read(CODE)
