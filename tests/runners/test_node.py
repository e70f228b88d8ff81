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


def test_a_workspace_reports_each_package_after_one_has_failed(run):
    mocha = node.project("mocha", "mocha --parallel --jobs 2")
    spawning = """it("starts a runner", () => {
      const env = { ...process.env, NODE_TEST_CONTEXT: undefined };
      require("child_process").execSync("node --test inner.js", { env });
    });
    it("is to do", { todo: true }, () => assert.fail());"""
    files = {f"a/{path}": text for path, text in mocha.items()} | {
        "package.json": "{}",
        "pnpm-workspace.yaml": "packages: [a, b]\n",
        "b/package.json": node.manifest("node --test --test-reporter=dot", name="later"),
        "b/src/calc.js": node.CALC,
        "b/inner.js": 'require("node:test")("inner", () => {});',
        "b/test/outer.js": node.suite("node:test", spawning),
    }
    done = run("pnpm -r --workspace-concurrency=1 test", files, watched=["a/src/calc.js"])

    assert done.report.statuses == {f"a/{test}": status for test, status in OUTCOMES.items()} | {
        "b/test/outer.js > starts a runner": "passed",
        "b/test/outer.js > is to do": "skipped",
    }, done.output
    assert done.report.runners == ["mocha", "node:test"]
    assert done.returncode != 0
    assert done.report.unrun_lines == {"a/src/calc.js": [10]}


def test_mocha_keeps_its_own_rules_and_lines_that_were_transformed_are_not_guessed(run):
    tests = """let tries = 0;
    it("is not chosen", () => {});
    it.only("passes when tried again", function () { this.retries(1); assert(tries++); });"""
    files = node.project("mocha", "mocha --require ./shift.js") | {
        CALC: node.suite("mocha", tests),
        "shift.js": """const { prototype } = require("module"), { _compile } = prototype;
        prototype._compile = function (text, file, ...rest) {
          return _compile.call(this, file.endsWith("calc.js") ? `\\n${text}` : text, file, ...rest);
        };""",
    }
    done = run("mocha --require ./shift.js", files, watched=["src/calc.js"])

    expected = {"test/broken.test.js": "failed", f"{CALC} > passes when tried again": "passed"}
    assert done.report.statuses == expected, done.output
    assert done.returncode == 1
    assert done.report.unrun_lines == {}


def test_measuring_does_not_fail_a_function_that_runs_from_its_text(run):
    test = 'it("travels", () => assert.equal(new Function(`return (${add})(1, 2)`)(), 3));'
    files = {"package.json": "{}", "src/calc.js": node.CALC, CALC: node.suite("jest", test)}
    done = run("jest", files, watched=["src/calc.js"])

    assert (done.returncode, done.report.statuses) == (0, {f"{CALC} > travels": "passed"})
    assert done.report.unrun_lines == {}


def test_nodes_runner_reports_from_one_process_too(run):
    files = node.project("node:test", "")
    alone = "--test --experimental-test-isolation=none"
    done = run(f"node {CALC}; node {alone} test/broken.test.js", files)

    assert done.report.statuses == OUTCOMES, done.output
