"""Jest, Vitest, Mocha and `node --test` report each test, whatever starts them."""

from functools import partial

import pytest

from pleach.runners.results import TestResult
from tests.rig import projects_node as node

pytestmark = pytest.mark.slow

CALC = "test/calc.test.js"
OUTCOMES = {
    "test/broken.test.js": "failed",
    f"{CALC} > calc > is wrong": "failed",
    f"{CALC} > calc > adds (a > b)": "passed",
    f"{CALC} > calc > twice": "passed",
    f"{CALC} > calc > twice #2": "passed",
    f"{CALC} > calc > waits": "skipped",
    f"{CALC} > set-up > needs it": "failed",
    f"{CALC} > tear-down > leaves it": "failed",
}
SCRIPTS = {
    "jest": "NODE_OPTIONS=--no-deprecation jest --bail --watchAll -i",
    "vitest": "vitest watch --bail 1",
    "mocha": "mocha --bail --watch",
    "node:test": "node --test --watch",
}


@pytest.fixture
def run(probed, stranger):
    node.link_node_modules(stranger.project)
    return partial(probed, path=node.node_folders(), readable=node.node_grants())


@pytest.mark.parametrize("runner", SCRIPTS)
def test_a_script_that_would_watch_and_stop_early_reports_every_test(run, stranger, runner):
    watched = ["src/calc.js", "src/unused.js", "README.md"]
    done = run("npm test", node.project(runner, SCRIPTS[runner]), watched=watched)

    assert (done.report.runners, done.report.statuses) == ([runner], OUTCOMES), done.output
    assert done.returncode != 0
    assert "is wrong" in done.output
    wrong, broken = done[f"{CALC} > calc > is wrong"], done["test/broken.test.js"]
    assert (wrong.name, wrong.file, wrong.line) == ("is wrong", CALC, 4)
    assert "3" in wrong.message.partition(" at ")[0]
    assert "node_modules" not in wrong.message
    assert (broken.is_load_error, broken.line) == (True, 2)
    assert "missing is not defined" in broken.message
    assert "no database" in done[f"{CALC} > set-up > needs it"].message
    assert done.report.unrun_lines == {"src/calc.js": [10], "src/unused.js": [2]}
    assert not stranger.has("coverage")

    only = [done[f"{CALC} > calc > adds (a > b)"], done[f"{CALC} > calc > twice #2"]]
    only.append(TestResult(runner, "test/gone.test.js > it", "it", "passed", "test/gone.test.js"))
    again = run(SCRIPTS[runner], only=only)

    # Node can only be told the outermost title.
    also = ["is wrong"] if runner == "node:test" else []
    names = ["adds (a > b)", "twice", "twice #2", *also]
    assert {*again.report.statuses} == {f"{CALC} > calc > {name}" for name in names}, again.output
    assert bool(again.returncode) == bool(also)
